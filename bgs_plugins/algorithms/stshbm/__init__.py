"""`stshbm` and its variants: a spatiotemporal Gaussian mixture with a superpixel hierarchy.

Each pixel's distance from its Gaussian mixture (`mixture`) becomes signed `evidence`. That is
blended with the evidence of ever larger superpixels (`hierarchy`), then averaged along the frame's
minimum spanning tree (`spanning_tree`) and along the optical flow (`flow`). Both the tree and the
superpixels are grown by `boruvka`. The paper learns by `update_rules`. The defaults use
`extensions.update_policy`, and add texture and `dynamics`; `subtractor` has the switches.
Start reading at `model.STSHBMModel.classify`.
"""
