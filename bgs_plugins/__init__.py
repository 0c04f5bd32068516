"""Background subtractors that drop in for OpenCV's.

>>> subtractor = bgs_plugins.createBackgroundSubtractorRobust()
>>> mask = subtractor.apply(frame)
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import video
    from .algorithms.baselines.cl_vid import CLVID as createBackgroundSubtractorCLVID
    from .algorithms.baselines.fsom import FSOM as createBackgroundSubtractorFSOM
    from .algorithms.baselines.gmm import GMM as createBackgroundSubtractorGMM
    from .algorithms.baselines.gmm import Zivkovic as createBackgroundSubtractorZivkovic
    from .algorithms.baselines.kde.subtractor import KDE as createBackgroundSubtractorKDE
    from .algorithms.baselines.sc_sobs import SCSOBS as createBackgroundSubtractorSCSOBS
    from .algorithms.baselines.subsense.subtractor import (
        SuBSENSE as createBackgroundSubtractorSuBSENSE,
    )
    from .algorithms.baselines.wren import Wren as createBackgroundSubtractorWren
    from .algorithms.robust.subtractor import Robust as createBackgroundSubtractorRobust
    from .algorithms.sda.subtractor import SDA as createBackgroundSubtractorSDA
    from .algorithms.stshbm.subtractor import SBM as createBackgroundSubtractorSBM
    from .algorithms.stshbm.subtractor import SSHBM as createBackgroundSubtractorSSHBM
    from .algorithms.stshbm.subtractor import STBM as createBackgroundSubtractorSTBM
    from .algorithms.stshbm.subtractor import STSHBM as createBackgroundSubtractorSTSHBM
    from .contract.base import BackgroundSubtractor
    from .contract.errors import InputError
    from .evaluation.comparison import compare, score
    from .motion.objects import find_objects
    from .registry import create, load, methods, register
    from .subtractor import Learning, Parameter, Subtractor
    from .training.robust.tuning import tune

__all__ = [
    "BackgroundSubtractor",
    "InputError",
    "Learning",
    "Parameter",
    "Subtractor",
    "compare",
    "create",
    "createBackgroundSubtractorCLVID",
    "createBackgroundSubtractorFSOM",
    "createBackgroundSubtractorGMM",
    "createBackgroundSubtractorKDE",
    "createBackgroundSubtractorRobust",
    "createBackgroundSubtractorSBM",
    "createBackgroundSubtractorSCSOBS",
    "createBackgroundSubtractorSDA",
    "createBackgroundSubtractorSSHBM",
    "createBackgroundSubtractorSTBM",
    "createBackgroundSubtractorSTSHBM",
    "createBackgroundSubtractorSuBSENSE",
    "createBackgroundSubtractorWren",
    "createBackgroundSubtractorZivkovic",
    "find_objects",
    "load",
    "methods",
    "register",
    "score",
    "tune",
    "video",
]

# In a checkout, `adapters` and `weights` stand beside this package instead of inside it.
if not (Path(__file__).parent / "weights").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

_HOMES = {
    "BackgroundSubtractor": ".contract.base",
    "InputError": ".contract.errors",
    "find_objects": ".motion.objects",
    "tune": ".training.robust.tuning",
    **dict.fromkeys(("Learning", "Parameter", "Subtractor"), ".subtractor"),
    **dict.fromkeys(("compare", "score"), ".evaluation.comparison"),
    **dict.fromkeys(("create", "load", "methods", "register"), ".registry"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Import on first use, so that `bgs --help` waits for neither OpenCV nor Numba."""
        if name == "video":
            return import_module(".video", __name__)
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name in _HOMES:
            return getattr(import_module(_HOMES[name], __name__), name)
        registry = import_module(".registry", __name__)
        by_class = {home.rpartition(":")[2]: key for key, home in registry.OWN_METHODS.items()}
        return registry.factory(by_class[name.removeprefix("createBackgroundSubtractor")])


def __dir__() -> list[str]:
    return __all__
