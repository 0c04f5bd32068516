import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bgs_plugins import InputError
from bgs_plugins.motion.events import EventFinder, EventRules, Omissions
from bgs_plugins.video import Blob, Detection, Frame


def detection(number, time, duration, blobs):
    frame = Frame(number, time, duration, np.zeros((1, 1)))
    return Detection(frame, frame.picture, blobs, event_blobs=blobs)


def found(moving, rules):
    finder, events = EventFinder(rules, Omissions()), []
    for index, is_moving in enumerate(moving):
        blobs = [Blob(index, 0, 5, 5, 10 + index % 7)] * is_moving
        events += finder.add(detection(index, round(index / 10, 6), 0.1, blobs))
    return [event for event in events + finder.finish() if event.number]


def slow_events(moving, min_length, merge_gap, padding):
    """The definition, in frames, with the whole recording at hand."""
    groups = []
    for index in np.flatnonzero(moving):
        if not groups or index - groups[-1][-1] - 1 > merge_gap:
            groups.append([])
        groups[-1].append(index)
    return [
        (
            max(group[0] - padding, 0),
            min(group[-1] + padding, len(moving) - 1),
            max(group, key=lambda index: index % 7),
        )
        for group in groups
        if len(group) >= min_length
    ]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 12), max_size=12), *[st.integers(0, 8)] * 3)
def test_events_follow_their_definition(runs, min_length, merge_gap, padding):
    moving = [place % 2 == 1 for place, run in enumerate(runs) for _ in range(run)][1:]
    events = found(moving, EventRules(min_length / 10, merge_gap / 10, padding / 10))
    expected = slow_events(moving, min_length, merge_gap, padding)
    assert [(e.start_frame, e.end_frame, e.peak_frame) for e in events] == expected
    assert [(e.start, e.end) for e in events] == [(a / 10, (b + 1) / 10) for a, b, _ in expected]
    assert [event.number for event in events] == list(range(1, len(events) + 1))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 40), max_size=8), st.integers(0, 8), st.integers(9, 30))
def test_split_events_are_short_enough_and_hold_all_the_motion(runs, padding, longest):
    moving = [place % 2 == 1 for place, run in enumerate(runs) for _ in range(run)]
    events = found(moving, EventRules(0, 0.5, padding / 10, longest / 10))
    frames = [range(event.start_frame, event.end_frame + 1) for event in events]
    assert all(len(each) <= longest for each in frames)
    assert set(np.flatnonzero(moving)) <= set().union(*frames)


def test_motion_lasts_through_dropped_frames():
    finder = EventFinder(EventRules(min_length=1), Omissions())
    for number, time in enumerate((0, 0.5, 1)):
        finder.add(detection(number, time, 0.04, [Blob(0, 0, 5, 5, 25)]))
    assert [event.number for event in finder.finish()] == [1]


@pytest.mark.parametrize("value", [-1, float("nan"), float("inf")])
def test_a_bad_rule_is_named(value):
    with pytest.raises(InputError, match="merge gap must be 0 seconds or more"):
        EventRules(merge_gap=value)
