"""Objects that stop, and views that change or are blocked."""

import csv
from pathlib import Path

import cv2
import numpy as np
import pytest
from footage import BOX, FirstFrameDifference, decoded

from bgs_plugins.video import read, run

FPS = 10


def texture(seed, size=(160, 120), cell=5):
    cells = np.random.default_rng(seed).integers(40, 140, (size[1] // cell, size[0] // cell, 3))
    return cv2.resize(cells.astype(np.uint8), size)


GROUND, FUR = texture(0), texture(1) + 60
INFRARED = cv2.cvtColor(cv2.cvtColor(GROUND, cv2.COLOR_BGR2GRAY) + 70, cv2.COLOR_GRAY2BGR)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def with_squares(*corners, ground=GROUND):
    image = ground.copy()
    for x, y in corners:
        image[y : y + BOX, max(x, 0) : max(x + BOX, 0)] = 240
    return image


def parking(visitor_row=85):
    """A car arrives from 2 s to 4 s and stays. A visitor crosses from 15 s to about 20 s."""
    for index in range(30 * FPS):
        car = [(min(3 * (index - 20), 60), 40)] * (index >= 20)
        yield with_squares(*car, *[(3 * (index - 150), visitor_row)] * (index >= 150))


def kinds(summary):
    return [event.kind for event in summary.events]


@pytest.mark.parametrize("visitor_row", [85, 50], ids=["beside", "in front"])
@pytest.mark.parametrize("noise", [0, 8])
def test_a_parked_car_is_reported_once_and_hides_no_visitor(visitor_row, noise):
    rng = np.random.default_rng(0)
    frames = np.array(list(parking(visitor_row)))
    frames = (frames + rng.normal(0, noise, frames.shape)).clip(0, 255).astype(np.uint8)
    summary = run(read(frames, fps=FPS), FirstFrameDifference())
    assert kinds(summary) == ["motion", "stopped", "motion"]
    arrival, stop, visit = summary.events
    assert (arrival.motion_start, visit.motion_start) == (2, 15)
    assert 4 <= arrival.motion_end < 5.5 and 20 <= visit.motion_end < 21.5
    assert stop.box == pytest.approx((60, 40, BOX, BOX), abs=2)


@pytest.mark.parametrize("scale", [1, 8])
def test_the_default_method_reports_a_parked_car_at_any_size(scale):
    size = {"fx": scale, "fy": scale, "interpolation": cv2.INTER_NEAREST}
    frames = [cv2.resize(image, None, **size) for image in list(parking())[:110:2]]
    summary = run(read(frames, fps=FPS / 2), f"robust:downscale={scale}", boxes="b.csv")
    assert kinds(summary) == ["motion", "stopped"]
    boxes = list(csv.DictReader(Path("b.csv").read_text().splitlines()))
    for box in boxes:
        assert float(box["still_for"]) == pytest.approx(max(float(box["time"]) - 4, 0), abs=0.5)


def test_pieces_that_stop_together_are_one_event_and_a_later_object_is_another():
    places = {10: (10, 10), 15: (50, 20), 60: (100, 80)}  # By the frame in which each appears.
    frames = [with_squares(*(places[n] for n in places if n <= index)) for index in range(120)]
    events = run(read(frames, fps=FPS), FirstFrameDifference()).events
    boxes = [event.box for event in events if event.kind == "stopped"]
    assert boxes == [(10, 10, 40 + BOX, 10 + BOX), (100, 80, BOX, BOX)]


def test_a_slow_object_is_one_event_and_never_stops():
    frames = [with_squares(*[(index // FPS, 40)] * (index > 0)) for index in range(30 * FPS)]
    (event,) = run(read(frames, fps=FPS), FirstFrameDifference()).events
    assert event.kind == "motion" and event.motion_end > 26


def test_motion_within_a_fixed_outline_is_motion():
    frames = [GROUND.copy() for _ in range(12 * FPS)]
    for index, image in enumerate(frames[1:]):
        image[40:80] = np.roll(texture(2)[40:80] // 2 + 185, 3 * index, axis=1)
    (event,) = run(read(frames, fps=FPS), FirstFrameDifference()).events
    assert (event.kind, event.motion_end) == ("motion", 12)


def test_a_covered_lens_is_one_event_whose_clip_shows_its_start():
    frames = [GROUND] * 30 + [np.full_like(GROUND, 90)] * 200
    (event,) = run(read(frames, fps=FPS), clips="c").events
    assert (event.kind, event.motion_start) == ("blocked", 3)
    assert len(decoded(event.clip)) < 5 * FPS


def test_a_dark_night_is_not_one_event_and_a_torch_in_it_is_motion():
    class InTheDark(FirstFrameDifference):
        """Flags everything when the light goes, and soon only what is lit."""

        dark_frames = 0

        def apply(self, image):
            self.dark_frames += np.median(image) < 10
            return (image[..., 0] > 200) | (0 < self.dark_frames < 50)

        def getSceneState(self):
            return "blocked" if self.dark_frames else "normal"

    torch = [with_squares((5 * step, 40), ground=0 * GROUND) for step in range(20)]
    frames = [GROUND] * 20 + [0 * GROUND] * 180 + torch + [0 * GROUND] * 50
    events = run(read(frames, fps=FPS), InTheDark()).events
    assert [(e.kind, e.motion_start) for e in events] == [("blocked", 2), ("motion", 20)]
    assert events[0].end < 10


@pytest.mark.parametrize("fps", [1, 25])
@pytest.mark.parametrize("other", [FUR, INFRARED], ids=["at the lens", "infrared"])
def test_a_view_that_changes_for_three_seconds_is_one_event(fps, other):
    (event,) = run(read([GROUND] * 25 + [other] * 3 * fps + [GROUND] * 15, fps=fps)).events
    assert (event.kind, event.motion_start) == ("changed", 25 / fps)
    assert event.motion_end == pytest.approx(25 / fps + 3, abs=0.2)


@pytest.mark.parametrize("fps", [1, 25])
def test_a_lasting_change_is_an_event_unless_it_is_a_switch_to_infrared(fps):
    assert kinds(run(read([GROUND] * 25 + [FUR] * 20, fps=fps))) == ["changed"]
    assert str(run(read([GROUND] * 25 + [INFRARED] * 20, fps=fps))) == "0 events in 45 frames"


def test_a_garbled_frame_is_too_short_for_an_event_unless_it_lasts():
    assert run(read([GROUND] * 25 + [FUR] + [GROUND] * 5, fps=25)).too_short == 1
    assert kinds(run(read([GROUND] * 25 + [FUR], fps=1))) == ["changed"]


def photos_in_events(images):
    Path("card").mkdir()
    for index, image in enumerate(images):
        cv2.imwrite(f"card/IMG_{index:04}.JPG", image)
    events = run("card", jobs=1, merge_gap=0, padding=0).events
    return [(event.kind, [int(file[-8:-4]) for file in event.files]) for event in events]


@pytest.mark.parametrize("place", [0, 4, 9])
@pytest.mark.parametrize("other", [FUR, INFRARED], ids=["at the lens", "infrared"])
def test_a_photo_that_cannot_be_compared_is_an_event(place, other):
    images = [other if index == place else GROUND for index in range(10)]
    assert photos_in_events(images) == [("changed", [place])]


def test_a_lone_photo_is_not_called_empty():
    assert photos_in_events([GROUND]) == [("changed", [0])]


def test_an_animal_that_fills_many_photos_is_in_all_of_them():
    assert photos_in_events([GROUND] * 8 + [FUR] * 6 + [GROUND] * 8) == [
        ("changed", list(range(8, 14)))
    ]


def test_an_animal_that_lies_still_is_in_every_photo():
    images = [GROUND] * 10 + [with_squares((60, 40))] * 8 + [GROUND] * 10
    assert photos_in_events(images) == [("motion", list(range(10, 18)))]


@pytest.mark.parametrize("moved", [texture(3), np.roll(GROUND, 2, axis=1)], ids=["far", "a little"])
def test_after_the_camera_is_moved_only_visitors_are_events(moved):
    images = [GROUND] * 8 + [moved] * 2 + [with_squares((60, 40), ground=moved)] + [moved] * 6
    assert photos_in_events(images) == [("changed", [8]), ("motion", [10])]
