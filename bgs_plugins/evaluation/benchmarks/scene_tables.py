"""The two tables of generated scenes, as rows of text under a heading."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from ...processes.pool import Progress
from ...synthetic.catalogue.street import STREET_SCENES
from .hard_scenes import CHECKS
from .scene_runs import SceneRunner

Runners = Mapping[str, Sequence[SceneRunner]]
"""For each method's name, its runner on each backdrop."""


def hard_table(runners: Runners, progress: Progress) -> list[list[str]]:
    """Each check's worst figure for each method, and how many challenges each method passes."""
    rows = [["Challenge", "Figure", "Limit", *runners]]
    failed: dict[str, set[str]] = {method: set() for method in runners}
    for done, (challenge, checks) in enumerate(CHECKS.items()):
        progress(done, len(CHECKS))
        for check in checks:
            rows.append([challenge if check is checks[0] else "", check.figure, check.rule])
            for method, own in runners.items():
                value = check.worst(own)
                rows[-1].append(f"{value:{check.style}}{'' if check.passes(value) else ' fail'}")
                if not check.passes(value):
                    failed[method].add(challenge)
    passed = (f"{len(CHECKS) - len(challenges)} of {len(CHECKS)}" for challenges in failed.values())
    return [*rows, ["Passed", "", "", *passed]]


def street_table(runners: Runners, progress: Progress) -> list[list[str]]:
    """Each method's F under each condition, as a mean over the backdrops."""
    rows = [["Method", *STREET_SCENES, "mean"]]
    for done, (method, own) in enumerate(runners.items()):
        progress(done, len(runners))
        scores = [fmean(one[scene].total().f_measure for one in own) for scene in STREET_SCENES]
        rows.append([method, *(f"{score:.3f}" for score in [*scores, fmean(scores)])])
    return rows
