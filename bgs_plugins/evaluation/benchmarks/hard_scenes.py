"""The right result in each hard scene, as figures with limits."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from ...synthetic.catalogue.hard import ABSORB_AFTER
from .scene_runs import SceneResult, SceneRunner

Measure = Callable[[SceneResult], float]

_MIN_RECALL = 0.7  # The fraction of an object's pixels that must be flagged.
_MAX_CLEAN_FPR = 0.01  # The fraction of the background that may be flagged in a clean frame.
_MAX_RECOVERED_FPR = 0.02  # The same after a change, which may leave the ghost of the walker.
_MIN_F = 0.85
_MAX_GHOST = 0.05  # The fraction of an object's place that may be flagged once it no longer counts.


@dataclass(frozen=True)
class Check:
    """A figure, and the limit that it must keep in each of some scenes."""

    figure: str
    scenes: tuple[str, ...]
    of_result: Measure
    limit: float
    is_minimum: bool = False
    style: str = ".1%"
    is_loss: bool = False
    """Whether the figure is how much lower the measure is than in the same frames when steady."""

    def measure(self, runner: SceneRunner, scene: str) -> float:
        """The figure in one scene."""
        run = runner[scene]
        if not self.is_loss:
            return self.of_result(run)
        steady = replace(run, counts=runner["steady"].counts[: len(run.counts)])
        return self.of_result(steady) - self.of_result(run)

    def worst(self, runners: Iterable[SceneRunner]) -> float:
        """The worst value on any of the scenes and backdrops."""
        values = [self.measure(runner, scene) for runner in runners for scene in self.scenes]
        return min(values) if self.is_minimum else max(values)

    def passes(self, value: float) -> bool:
        """Whether `value` keeps the limit."""
        return value >= self.limit if self.is_minimum else value <= self.limit

    @property
    def rule(self) -> str:
        """The limit, in words."""
        style = self.style.replace(".1%", ".0%")
        return f"{'at least' if self.is_minimum else 'at most'} {self.limit:{style}}"


def _worst_recall(run: SceneResult) -> float:
    first, last, *_ = *run.milestones, len(run.counts)
    return min(counts.recall for counts in run.counts[first : last + 1])


def _recall_before_absorption(run: SceneResult) -> float:
    return min(run.flagged_at_start[: ABSORB_AFTER * 4 // 5])


def _flagged_after_absorption(run: SceneResult) -> float:
    stop, leaving, _ = run.milestones
    return max(run.flagged_at_start[ABSORB_AFTER * 3 // 2 : leaving - stop + 1])


def _no_ghost(*scenes: str) -> Check:
    def ghost(run: SceneResult) -> float:
        return max(run.flagged_at_start[run.milestones[-1] - run.milestones[0] + 25 :])

    return Check("ghost after 25 frames", scenes, ghost, _MAX_GHOST)


def _found(figure: str, scenes: tuple[str, ...], measure: Measure) -> Check:
    return Check(figure, scenes, measure, _MIN_RECALL, is_minimum=True)


def _object_found(*scenes: str, delay: int = 0, figure: str = "walker found") -> Check:
    return _found(figure, scenes, lambda run: run.total(delay, -1).recall)


def _always_found(*scenes: str) -> Check:
    return _found("found in every frame", scenes, _worst_recall)


def _clean(figure: str, scenes: tuple[str, ...], limit: float, delay: int = 0) -> Check:
    return Check(figure, scenes, lambda run: max(one.fpr for one in run.after(delay)), limit)


def _covered(*scenes: str) -> list[Check]:
    return [_always_found(*scenes), _clean("false foreground afterwards", scenes, _MAX_CLEAN_FPR)]


def _recovery(*scenes: str, delay: int) -> list[Check]:
    figure = f"false foreground after {delay} frames" if delay else "false foreground"
    return [_clean(figure, scenes, _MAX_RECOVERED_FPR, delay), _object_found(*scenes, delay=delay)]


def _f_lost(figure: str, scenes: tuple[str, ...], limit: float, *start: int) -> Check:
    return Check(figure, scenes, lambda run: run.total(*start).f_measure, limit, False, ".3f", True)


def _like_steady_scene(*scenes: str, margin: float) -> list[Check]:
    return [_f_lost("F lost", scenes, margin), _object_found(*scenes)]


def _good_f(*scenes: str, delay: int = 0) -> Check:
    figure = f"F after {delay} frames" if delay else "F"
    return Check(figure, scenes, lambda run: run.total(delay).f_measure, _MIN_F, True, ".3f")


def _no_event(*scenes: str) -> Check:
    return Check("false events", scenes, lambda run: run.early_events, 0, style=".0f")


def _false_frames(run: SceneResult) -> float:
    return sum(counts.fpr > _MAX_RECOVERED_FPR for counts in run.after(0))


def _next_fpr(run: SceneResult) -> float:
    """The worst in the first good frame after each corrupt one."""
    return max(run.counts[frame].fpr for frame in run.milestones)


def _next_recall(run: SceneResult) -> float:
    return min(run.counts[frame].recall for frame in run.milestones)


_DYNAMIC = "rain", "snow", "leaves", "water"
_MOVES = "pan", "zoom-in", "zoom-out"
_CAR, _CORRUPT = ("parked-car",), ("corrupt-frames",)

CHECKS: dict[str, list[Check]] = {
    "Light switched": _recovery("light-halved", "light-doubled", delay=5),
    "Infrared": _recovery("infrared", delay=15),
    "Exposure and clouds": _like_steady_scene("exposure-hunting", "clouds", margin=0.05),
    "Close to the lens": _covered("close-plain-coat", "close-creased-coat"),
    "In view from frame 1, then leaves": [_no_ghost("ghost-of-car", "ghost-of-person")],
    "Stands for 1,000 frames": [_always_found("standing-person")],
    "Car parks": [
        _found("found before absorption", _CAR, _recall_before_absorption),
        Check("flagged after absorption", _CAR, _flagged_after_absorption, _MAX_GHOST),
        _no_ghost(*_CAR),
    ],
    "Camera jitter": _like_steady_scene("jitter-1", "jitter-3", margin=0.08),
    "Camera knocked": _recovery("knock", delay=5),
    "Corrupt frames": [
        Check("false foreground in the next", _CORRUPT, _next_fpr, _MAX_CLEAN_FPR),
        _found("walker found in the next", _CORRUPT, _next_recall),
    ],
    "Dusk": _like_steady_scene("dusk", margin=0.05),
    "Rain, snow, leaves, water": [_no_event(*_DYNAMIC), _object_found(*_DYNAMIC)],
    "Thermal": _recovery("thermal-warm", "thermal-cold", "thermal-grainy", delay=0),
    "Empty H.264": [_no_event("h264")],
    "Empty road at night": [_no_event("night-road", "noisy-night-road")],
    "Lamp": [_good_f("lamp", delay=30)],
    "Covered lens": _covered("covered-lens"),
    "Creeping animal": [_object_found("creeping-animal", figure="found")],
    "Tiny animal": [_object_found("tiny-animal", figure="found")],
    "Dropped bag": [_always_found("dropped-bag")],
    "Pan and zoom": [
        _good_f(*_MOVES),
        _f_lost("F lost, 25 frames after the stop", _MOVES, 0.02, 25, -1),
    ],
    "Hand-held": [_good_f("hand-held")],
    "Cut": [
        Check("frames with false foreground", ("cut",), _false_frames, 5, style=".0f"),
        _object_found("cut", delay=25),
    ],
}
"""For each kind of challenge, all that a method must meet to pass it."""
