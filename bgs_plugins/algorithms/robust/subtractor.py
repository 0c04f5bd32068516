"""This project's own method: a small network compares each frame with a running background.

The network decides what is foreground, and where the background is stale. The model learns all but
the foreground, and learns quickly where it is stale.
"""

import weakref

from ...fine.stage import cell_side
from ...kernels.arrays import Image
from ...subtractor import ABSORB_AFTER, DOWNSCALE, SMALL_OBJECTS, Parameter, Subtractor
from .model import RobustModel
from .weights import WeightsFile

_SMALLEST_HALVED = 160 * 120


class Robust(Subtractor[None]):
    """The default method: accurate on clean and noisy video, from fixed and moving cameras.

    The network was trained on generated scenes only. It ignores shadows, ghosts, leaves, water and
    changes of illumination, and has the model learn those that last.
    """

    name = "robust"
    working_pixels = 320 * 240
    knows_shadows = True

    downscale = DOWNSCALE
    smallObjects = SMALL_OBJECTS
    absorbAfter = ABSORB_AFTER
    persistence = Parameter(
        0.45, "The last frame's share in the log-odds of a pixel that is still", low=0, high=0.9
    )
    skipCalm = Parameter(True, "While nothing moves or is foreground, run the network less often")
    followCamera = Parameter(True, "Follow the camera's motion and exposure, and notice a new view")
    weights = WeightsFile("", "The network; empty for the shipped one", restarts=True)

    def create_model(self, image: Image) -> RobustModel:
        return RobustModel.start(image, weakref.proxy(self))

    @classmethod
    def automatic_reduction(cls, shape: tuple[int, ...]) -> int:
        factor, side = super().automatic_reduction(shape), cell_side(shape)
        if factor > 2 * side:  # A multiple of the fine stage's cells is quickly made from them.
            return (factor + side // 2) // side * side
        return max(factor, 2 if shape[0] * shape[1] > _SMALLEST_HALVED else 1)
