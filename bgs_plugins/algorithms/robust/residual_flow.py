"""The motion that is left once the camera's has been removed.

It shows an object that a moving camera follows, behind which the background has never been seen.
"""

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats

_RATE = 0.4  # Averaged over a few frames, steady motion stands out from the flow's errors.
_SLOW = 0.1  # Pixels a frame. A slower camera has no clear direction.
_PATCH_STRIDE, _ITERATIONS = 6, 8  # Coarser than any preset, at half the cost.
_SMALLEST_SIDE = 32  # OpenCV's DIS fails on narrower images.


def update_flow(flow: Floats, luma: Floats, previous: Floats, velocity: Array) -> Floats:
    """Bring the (2, H, W) running mean `flow` up to date. Return its length and its component
    along the (2,) `velocity` of the background, as (2, H, W).

    That component is positive on what the camera follows, and negative on near scenery.
    """
    if min(luma.shape) >= _SMALLEST_SIDE:
        dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        dis.setFinestScale(0)
        dis.setPatchStride(_PATCH_STRIDE)
        dis.setGradientDescentIterations(_ITERATIONS)
        field = dis.calc(cv2.convertScaleAbs(luma), cv2.convertScaleAbs(previous), None)  # type: ignore[call-overload]
        for mean, latest in zip(flow, cv2.split(field), strict=True):
            cv2.accumulateWeighted(latest, mean, _RATE)
    x, y = (velocity / (np.hypot(*velocity) + _SLOW)).tolist()
    return np.stack([np.sqrt(flow[0] * flow[0] + flow[1] * flow[1]), x * flow[0] + y * flow[1]])
