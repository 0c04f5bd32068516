"""OpenCV's seven subtractors, with their parameters declared and checked."""

import inspect
from typing import Any, ClassVar

import cv2
import numpy as np

from bgs_plugins.contract.errors import InputError
from bgs_plugins.contract.inputs import Call
from bgs_plugins.contract.parameters import Parameter
from bgs_plugins.kernels.arrays import Array, Image, Mask
from bgs_plugins.subtractor import Subtractor

from .base import Adapter


def _count(default: int, help: str, low: int = 1, high: int = 2**31 - 1) -> Parameter[int]:
    return Parameter(default, help, low=low, high=high)


def _size(default: int, help: str, low: int = 1, high: int = 255) -> Parameter[int]:
    """A count that sizes the model. OpenCV would write past its arrays if it changed in flight."""
    return Parameter(default, help, low=low, high=high, restarts=True)


def _share(default: float, help: str, high: float = 1) -> Parameter[float]:
    return Parameter(default, help, low=0, high=high)


def _amount(default: float, help: str, low: float = 0) -> Parameter[float]:
    return Parameter(default, help, low=low, high=1e9)


class OpenCVAdapter(Adapter):
    """`positional` names the arguments of OpenCV's factory; the other parameters have setters."""

    takes_grey = True
    in_contrib: ClassVar[bool] = True
    has_background: ClassVar[bool] = True
    takes_known_foreground: ClassVar[bool] = False

    _native: Any = None

    def __init__(self, *positional: Any, **values: Any) -> None:
        super().__init__(*positional, **values)
        self._native = self._build()

    @classmethod
    def _factory(cls) -> Any:
        # A plain wheel installed over a contrib one leaves `cv2.bgsegm` behind, empty.
        home = getattr(cv2, "bgsegm", None) if cls.in_contrib else cv2
        return getattr(home, f"createBackgroundSubtractor{cls.name.upper()}", None)

    @classmethod
    def is_installed(cls) -> bool:
        """Whether this build of OpenCV has the algorithm."""
        return cls._factory() is not None

    def _build(self) -> Any:
        if (factory := self._factory()) is None:
            raise InputError(
                f"{self.name} is in OpenCV's contrib modules, which this cv2 lacks: uninstall "
                "every opencv-* package, then install opencv-contrib-python or "
                "opencv-contrib-python-headless"
            )
        self._check_together()
        native = factory(*(self._values[name] for name in self.positional))
        for name, value in self._values.items():
            if name not in self.positional:
                _setter(native, name)(value)
        return native

    def _check_together(self) -> None:
        """Raise `InputError` for values that are each in range but do not fit together."""

    def _require_below(self, lower: str, upper: str) -> None:
        if not (low := self._values[lower]) < (high := self._values[upper]):
            raise InputError(f"{lower} ({low}) must be below {upper} ({high})")

    def _subtract(self, image: Image, call: Call) -> Mask:
        if self._native is None:
            self._native = self._build()
        arguments: dict[str, Any] = {"learningRate": call.learning_rate}
        if self.takes_known_foreground and call.known_foreground is not None:
            arguments["knownForegroundMask"] = call.known_foreground
        return np.asarray(self._native.apply(image, **arguments))

    def _background_image(self) -> Array | None:
        return self._native.getBackgroundImage() if self.has_background else None

    def _forget(self) -> None:
        self._native = None

    def _changed(self, parameter: Parameter[Any]) -> None:
        setter = _setter(self._native, parameter.name)
        try:
            self._check_together()
        except InputError:  # The next setter may mend it; if not, the next frame reports it.
            setter = None
        if setter and not parameter.restarts:
            setter(self._values[parameter.name])
        else:
            self.clear()


def _setter(native: Any, name: str) -> Any:
    """OpenCV's setter for a parameter, if any. Their capitals follow no rule (`setkNNSamples`)."""
    by_lower_case = {name.lower(): member for name, member in inspect.getmembers(native)}
    return by_lower_case.get(f"set{name.lower()}")


class _WithShadows(OpenCVAdapter):
    in_contrib = False

    history = Subtractor.history
    detectShadows = Parameter(True, "Mark shadows with shadowValue")
    shadowValue = _count(127, "The value of shadows in the mask", low=0, high=255)
    shadowThreshold = _share(0.5, "The darkest shadow, as a share of the background's brightness")


class MOG2(_WithShadows):
    """OpenCV's adaptive Gaussian mixture (Zivkovic)."""

    name = "mog2"
    positional = ("history", "varThreshold", "detectShadows")
    takes_known_foreground = "knownForeground" in str(cv2.BackgroundSubtractorMOG2.apply.__doc__)

    varThreshold = _amount(16.0, "Squared distance, in variances, of foreground", low=0.01)
    nMixtures = _size(5, "The most Gaussians at a pixel")
    backgroundRatio = _share(0.9, "The share of the weight that is background")
    varThresholdGen = _amount(9.0, "Squared distance, in variances, that starts a new Gaussian")
    varInit = _amount(15.0, "The variance of a new Gaussian")
    varMin = _amount(4.0, "The smallest variance")
    varMax = _amount(75.0, "The largest variance")
    complexityReductionThreshold = _share(0.05, "How fast unused Gaussians are dropped")


class KNN(_WithShadows):
    """OpenCV's nearest neighbours among stored samples (Zivkovic and van der Heijden)."""

    name = "knn"
    positional = ("history", "dist2Threshold", "detectShadows")

    dist2Threshold = _amount(400.0, "Squared distance within which a sample is near", low=0.01)
    nSamples = _size(7, "Samples at a pixel, for each of three time scales", high=85)
    kNNSamples = _count(2, "Near samples that make a pixel background", high=255)


class MOG(OpenCVAdapter):
    """OpenCV's Gaussian mixture (KaewTraKulPong and Bowden)."""

    name = "mog"
    positional = ("history", "nmixtures", "backgroundRatio", "noiseSigma")
    aliases: ClassVar = {"nMixtures": ("nmixtures", 1)}
    has_background = False

    history = Subtractor.history.with_default(200)
    nmixtures = _size(5, "Gaussians at a pixel", high=8)
    backgroundRatio = Parameter(0.7, "The share of the weight that is background", low=0.01, high=1)
    noiseSigma = _amount(15.0, "The smallest deviation, in grey levels", low=0.01)


class GMG(OpenCVAdapter):
    """OpenCV's Bayesian colour histograms (Godbehere, Matsukawa and Goldberg)."""

    name = "gmg"
    positional = ("initializationFrames", "decisionThreshold")
    aliases: ClassVar = {"numFrames": ("initializationFrames", 1)}
    has_background = False

    initializationFrames = _count(120, "Frames learnt before the first mask")
    decisionThreshold = _share(0.8, "The probability above which a pixel is foreground")
    maxFeatures = _size(64, "The most colours in a pixel's histogram", high=1024)
    quantizationLevels = _size(16, "Levels of each channel")
    defaultLearningRate = _share(0.025, "The learning rate, unless apply is given one")
    backgroundPrior = _share(0.8, "The prior probability of background")
    smoothingRadius = _count(7, "The mask's median filter: an odd width, or 0", low=0, high=255)
    updateBackgroundModel = Parameter(True, "Keep learning")
    minVal = Parameter(0.0, "The lowest level of the histograms", low=0, high=255, restarts=True)
    maxVal = Parameter(0.0, "The highest level; 0 stands for 255", low=0, high=255, restarts=True)

    def _check_together(self) -> None:
        if self.minVal:
            self._require_below("minVal", "maxVal")
        if self.smoothingRadius and self.smoothingRadius % 2 == 0:
            raise InputError(f"smoothingRadius must be odd or 0, not {self.smoothingRadius}")


class CNT(OpenCVAdapter):
    """OpenCV's count of the frames for which a pixel stays the same (Zeevi)."""

    name = "cnt"
    positional = ("minPixelStability", "useHistory", "maxPixelStability", "isParallel")

    minPixelStability = _count(15, "Unchanged frames that make a pixel background")
    useHistory = Parameter(True, "Favour values that have been stable for long")
    maxPixelStability = _count(900, "The most credit that a value can gather, in frames")
    isParallel = Parameter(True, "Use OpenCV's threads")

    def _check_together(self) -> None:
        self._require_below("minPixelStability", "maxPixelStability")


class _Sampling(OpenCVAdapter):
    mc = Parameter(0, "Compensate for camera motion: 0 no, 1 by Lucas-Kanade", choices=(0, 1))
    nSamples = _size(20, "Samples at a pixel", low=2, high=1023)
    noiseRemovalThresholdFacBG = _share(0.0004, "Fill holes below this share of the frame", 0.49)
    noiseRemovalThresholdFacFG = _share(0.0008, "Drop blobs below this share of the frame", 0.49)

    def _subtract(self, image: Image, call: Call) -> Mask:
        if self.mc and min(image.shape[:2]) < 32:  # It tracks a point every 16 pixels.
            raise InputError("mc=1 needs frames of at least 32x32 pixels")
        return super()._subtract(image, call)


class GSOC(_Sampling):
    """OpenCV's sample consensus with adaptive thresholds, from the Summer of Code 2017."""

    name = "gsoc"
    positional = (
        *("mc", "nSamples", "replaceRate", "propagationRate", "hitsThreshold", "alpha", "beta"),
        *("blinkingSupressionDecay", "blinkingSupressionMultiplier"),
        *("noiseRemovalThresholdFacBG", "noiseRemovalThresholdFacFG"),
    )

    replaceRate = _share(0.003, "The probability of replacing an old sample")
    propagationRate = _share(0.01, "The probability of passing a sample to the neighbours")
    hitsThreshold = _count(32, "Matches before a sample may be passed on", low=0)
    alpha = _amount(0.01, "The threshold's scale")
    beta = _amount(0.0022, "The threshold's bias")
    blinkingSupressionDecay = Parameter(0.1, "How fast blinking is forgotten", low=1e-6, high=0.999)
    blinkingSupressionMultiplier = _amount(0.1, "How strongly blinking pixels are learnt")


class LSBP(_Sampling):
    """OpenCV's local SVD binary patterns (Guo, Xu and Qiang)."""

    name = "lsbp"
    positional = (
        *("mc", "nSamples", "LSBPRadius", "Tlower", "Tupper", "Tinc", "Tdec", "Rscale", "Rincdec"),
        *("noiseRemovalThresholdFacBG", "noiseRemovalThresholdFacFG", "LSBPthreshold", "minCount"),
    )

    LSBPRadius = _size(16, "The pattern's radius, in pixels", high=1024)
    Tlower = _amount(2.0, "The shortest time between updates", low=0.01)
    Tupper = _amount(32.0, "The longest time between updates", low=0.01)
    Tinc = _amount(1.0, "The step by which that time grows")
    Tdec = _amount(0.05, "The step by which that time shrinks")
    Rscale = _amount(10.0, "The threshold's scale")
    Rincdec = _share(0.005, "The step by which the threshold moves")
    LSBPthreshold = _count(8, "Differing bits within which patterns match", low=0)
    minCount = _count(2, "Matching samples that make a pixel background")

    def _check_together(self) -> None:
        self._require_below("Tlower", "Tupper")
