"""`sda`: shifted tilings of a stacked denoising autoencoder.

Overlapping patches (`tilings`) are encoded (`encoder`, `weights`) and compared with a Gaussian for
each feature (`patch_model`), and the patches over a pixel vote on it. That is the paper's method.
`pixel_stage` then fits the blocky vote to outlines (`snapping`), by a Gaussian for each pixel
(`pixel_model`), and decides what both models learn. Start reading at `model.SDAModel.classify`.
"""
