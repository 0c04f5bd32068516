"""Darkness that hides the scene, and the background that must return with the light."""

from dataclasses import dataclass

import numpy as np

from ..contract.model_file import stored
from ..kernels.arrays import Image
from .changes import is_plain, shows
from .exposure import (
    WindowStatistics,
    exposure_gain,
    median_level,
    relit,
    thumbnail,
    window_statistics,
)

# Darkness is below this share of the lit background's level, and has no channel above this level.
# A sensor's black level and noise may come near both. Anything brighter is a cover.
_MAX_SHARE, _MAX_LEVEL = 0.5, 50
# A background is lit above this share of the recent level, which falls by this factor at most.
_MIN_LIT_LEVEL, _SLOWEST_FADE = 0.85, 0.99


@dataclass
class Darkness:
    """Keeps the last lit background for as long as the model holds a dark one."""

    lit_background: Image = stored("lit_background")
    lit_level: float = stored("lit_level")
    level: float = stored("level", default=0.0)  # Of the last frame that was checked.
    is_dark: bool = stored("is_dark", default=False)
    is_learnt: bool = stored("is_learnt", default=False)  # Whether the model has lost the scene.

    @classmethod
    def start(cls, image: Image) -> "Darkness":
        """The state after the first (H, W, 3) image."""
        return cls(image.copy(), median_level(thumbnail(image)))

    def check(self, seen: Image, background: Image, statistics: WindowStatistics) -> None:
        """Judge thumbnail `seen`. A lamp, a window or a torch may light a part of a dark view."""
        self.level = median_level(seen)
        is_dim = self.level < _MAX_SHARE * self.lit_level and is_plain(statistics)
        is_dim = is_dim and median_level(seen.max(axis=2)) < _MAX_LEVEL
        self.is_dark = is_dim and not shows(seen, self.lit_background)
        self.is_learnt |= self.is_dark and not shows(background, self.lit_background)

    def restored(self, image: Image) -> Image | None:
        """The lit background in the light of (H, W, 3) `image`, if that shows it after darkness."""
        if not self.is_learnt or self.is_dark or not shows(image, self.lit_background):
            return None
        seen, expected, self.is_learnt = thumbnail(image), thumbnail(self.lit_background), False
        nothing = np.zeros(image.shape[:2], np.uint8)
        gain = exposure_gain(seen, expected, window_statistics(seen, expected), nothing)
        return self.lit_background.copy() if gain is None else relit(self.lit_background, gain)

    def keep(self, background: Image, disturbed: bool) -> None:
        """Take (H, W, 3) `background` for the lit one, unless the light is fading or returning."""
        if not (self.is_dark or (self.is_learnt and disturbed)):
            self.lit_level, self.is_learnt = max(self.level, _SLOWEST_FADE * self.lit_level), False
            if self.level > _MIN_LIT_LEVEL * self.lit_level:
                np.copyto(self.lit_background, background)
