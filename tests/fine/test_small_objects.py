"""What the fine stage finds and ignores, through the calls that users make."""

import pickle
from functools import cache

import cv2
import numpy as np
import pytest
from footage import make_video

import bgs_plugins
from bgs_plugins.contract.model_file import arrays_of
from bgs_plugins.synthetic.catalogue.hard import HARD_SCENES
from bgs_plugins.synthetic.catalogue.scene import Backdrop
from bgs_plugins.video import run

SIZE, WARM_UP = (240, 320), 20
WHITE, BLACK = (250, 250, 250), (10, 10, 10)
LEVEL_RED = 70, 100, 200  # About as bright as the scenery.


@cache
def scenery(size):
    """Wider than the frame, for a camera to move over."""
    rng, wide = np.random.default_rng(0), (size[1] + 200, size[0] + 20)
    layers = (rng.uniform(-15, 15, (wide[1] // cell, wide[0] // cell, 3)) for cell in (6, 40))
    return cv2.convertScaleAbs(125 + sum(cv2.resize(each, wide) for each in layers))


def frame(index, ball=None, colour=WHITE, size=SIZE, width=4, camera=(0, 0), noise=2):
    """A frame with a ball at (x, y), and the ball's mask."""
    shift = np.array([[1, 0, -camera[0]], [0, 1, -camera[1]]], float)
    image, truth = cv2.warpAffine(scenery(size), shift, size[::-1]), np.zeros(size, bool)
    if ball is not None:
        x, y = np.rint(ball).astype(int)
        disc = np.hypot(*np.indices((width, width)) - (width - 1) / 2) < width / 2
        truth[y : y + width, x : x + width] = disc
        image[y : y + width, x : x + width][disc] = colour
    cv2.setRNGSeed(index + 1)
    grain = cv2.randn(np.empty(image.shape, np.int16), (0,) * 3, (noise,) * 3)
    return cv2.add(image, grain, dtype=cv2.CV_8U), truth


def warmed(method="robust", size=SIZE, frames=WARM_UP, **parameters):
    """It works at so small a size that only the fine stage can see a ball."""
    subtractor = bgs_plugins.create(method, **{"downscale": 6 * (size == SIZE), **parameters})
    for index in range(frames):
        subtractor.apply(frame(index, size=size)[0])
    return subtractor


def sees(subtractor, image, truth, **arguments):
    return (subtractor.apply(image, **arguments)[truth] == 255).sum() >= 4


def fine_state(subtractor):
    return [array.tolist() for array in arrays_of(subtractor._pipeline.fine).values()]


@pytest.mark.parametrize("method", ["robust", "sda", "stshbm", "sbm"])
@pytest.mark.parametrize(
    ("speed", "colour"), [(0.3, WHITE), (9, WHITE), (1, BLACK), (5, LEVEL_RED)]
)
def test_a_ball_is_found_with_its_own_outline(method, speed, colour):
    subtractor = warmed(method)
    for step in range(25):
        image, truth = frame(WARM_UP + step, (20 + speed * step, 60 + speed * step / 3), colour)
        mask = subtractor.apply(image)
        assert mask[truth].mean() > 0.7 * 255
        assert np.count_nonzero(mask[~truth]) < 4


@pytest.mark.parametrize(("size", "width"), [((1080, 1920), 4), ((2160, 3840), 6), ((243, 325), 2)])
def test_the_smallest_balls_are_found_at_any_size(size, width):
    subtractor = warmed(size=size, frames=3)
    for step in range(4):
        ball = 100 + 21 * step, 100 + step
        assert sees(subtractor, *frame(9 + step, ball, size=size, width=width))


@pytest.mark.parametrize("method", ["robust", "sda", "stshbm"])
def test_only_the_parameter_and_the_papers_turn_it_off(method):
    assert not sees(warmed(method, smallObjects=False), *frame(30, (50, 50), (160, 160, 160)))
    assert sees(warmed(method), *frame(30, (50, 50), (160, 160, 160)))
    assert method == "robust" or not bgs_plugins.create(method, preset="paper").smallObjects


@pytest.mark.parametrize("method", ["robust", "sda"])
@pytest.mark.parametrize("pans", [False, True])
def test_it_follows_a_camera_that_jitters_or_pans(method, pans):
    subtractor, rng, hits, specks = warmed(method, downscale=2), np.random.default_rng(1), [], 0
    for step in range(50):
        camera = (2.3 * step, 0.2 * step) if pans else rng.uniform(0, 4, 2)
        image, truth = frame(WARM_UP + step, (40 + 4 * step, 60 + 2 * step), camera=camera)
        subtractor.apply(image)
        mask = np.zeros(SIZE, np.uint8)
        subtractor._pipeline.spots.draw(image, mask)
        hits.append(np.count_nonzero(mask[truth]) >= 4)
        specks += np.count_nonzero(mask[~truth]) >= 4
    assert subtractor.getSceneState() == "moving"
    assert np.mean(hits) >= 0.9
    assert specks <= 2


@pytest.mark.parametrize(
    "name", ["rain", "snow", "leaves", "water", "h264", "light-doubled", "exposure-hunting", "dusk"]
)
def test_the_challenges_of_real_cameras_leave_no_specks(name):
    subtractor, specks = bgs_plugins.create("robust"), []
    for image, truth in HARD_SCENES[name](Backdrop.drawn()):
        subtractor.apply(image)
        spots, near = subtractor._pipeline.spots, cv2.dilate(truth, np.ones((25, 25), np.uint8))
        x, y = spots.corners[spots.is_peak].T
        specks.append(np.count_nonzero(near[y, x] == 0))
    assert np.mean(specks) < 0.1


@pytest.mark.parametrize("sigma", [0.02, 0.2])
def test_noise_leaves_no_specks_even_when_it_sets_in(sigma):
    subtractor, specks = warmed(), 0
    for index in range(WARM_UP, 60):
        subtractor.apply(frame(index, noise=255 * sigma)[0])
        specks += subtractor._pipeline.spots.is_peak.sum()
    assert specks <= 1


@pytest.mark.parametrize(
    ("parameters", "least", "most"), [({}, 60, 150), ({"method": "sda", "absorbAfter": 30}, 5, 30)]
)
def test_a_ball_that_stops_fades_and_leaves_no_ghost(parameters, least, most):
    subtractor = warmed(**parameters)
    hits = [sees(subtractor, *frame(WARM_UP + step, (50, 50))) for step in range(most + 10)]
    assert all(hits[:least])
    assert not any(hits[most:])
    assert not any(subtractor.apply(frame(index)[0]).any() for index in range(10))


def test_what_the_method_absorbs_leaves_no_specks():
    subtractor, (image, _) = warmed("sda", downscale=1, absorbAfter=10), frame(30)
    image[60:180, 60:260] = 230
    image[70:170:12, 70:250:12] = 0
    assert [subtractor.apply(image).any() for _ in range(30)][4::25] == [True, False]


def test_a_ball_in_the_first_frame_is_found_as_it_leaves():
    subtractor = warmed(frames=0)
    for step in range(20):
        image, truth = frame(step, (50 + step, 50))
        mask = subtractor.apply(image)
        assert np.count_nonzero(mask[~truth]) < 4
        assert step < 6 or mask.any()


def test_a_fast_ball_is_found_at_a_high_learning_rate():
    subtractor = warmed()
    assert all(sees(subtractor, *frame(x, (x, 50)), learningRate=0.5) for x in range(30, 99, 9))


def test_a_frozen_model_finds_the_ball_and_stays_as_it_is():
    subtractor = warmed()
    before = fine_state(subtractor)
    for step in range(5):
        assert sees(subtractor, *frame(30, (50, 50), camera=(3 * step, 0)), learningRate=0)
    assert fine_state(subtractor) == before


def test_known_foreground_is_not_learnt_and_missing_pixels_are_not_flagged():
    subtractor, (image, truth) = warmed(absorbAfter=5), frame(30, (50, 50))
    for _ in range(30):
        subtractor.apply(image, knownForegroundMask=255 * truth.astype(np.uint8), learningRate=0.3)
    assert sees(subtractor, image, truth)

    subtractor = warmed(frames=0, valueRange=(0, 255))
    for index in range(WARM_UP):
        subtractor.apply(frame(index)[0].astype(np.float32))
    assert not subtractor.apply(np.where(truth[..., None], np.nan, image).astype("f")).any()


def test_the_threshold_decides_about_faint_balls():
    faint = frame(30, (50, 50), (155, 155, 155))
    assert sees(warmed(), *faint)
    assert not sees(warmed(varThreshold=400), *faint)


def test_shadows_and_probabilities_keep_the_ball():
    subtractor, (image, truth) = warmed(detectShadows=True), frame(30, (50, 50))
    image[120:, 160:] = 0.7 * image[120:, 160:]
    mask = subtractor.apply(image)
    assert (mask == subtractor.shadowValue).any()
    assert (mask[truth] == 255).all()
    assert np.array_equal(subtractor.getForegroundProbability()[:100] > 0.5, mask[:100] == 255)


def test_it_continues_in_a_wider_range_of_values():
    subtractor = warmed(frames=0)
    for index in range(WARM_UP):
        subtractor.apply(8000 + 4 * frame(index)[0].astype(np.uint16))
    for step in range(6):
        image, truth = frame(30 + step, (50 + 9 * step, 50), BLACK)
        deep = 8000 + 4 * image.astype(np.uint16)
        deep[160:, 200:] = 9600
        mask = subtractor.apply(deep)
        assert mask[truth].all()
        assert np.count_nonzero(mask[:120]) < truth.sum() + 4


def test_it_starts_again_after_a_cut():
    subtractor = warmed(frames=0, downscale=2)
    for _ in range(WARM_UP):
        subtractor.apply(Backdrop.drawn().picture(0))
    for index, ball in enumerate([None] * 12 + [(50, 50)]):
        subtractor.apply(frame(index, ball)[0])
        assert subtractor._pipeline.spots.is_peak.sum() == (ball is not None)


def test_a_model_from_two_passes_finds_the_ball_without_learning_more():
    frames, subtractor = [frame(step, (20 + 5 * step, 50)) for step in range(30)], warmed(frames=0)
    subtractor.initialize([image for image, _ in frames])
    assert all(sees(subtractor, *each, learningRate=0) for each in frames[1:])


def test_copies_continue_alike_on_any_number_of_threads(tmp_path):
    size, threads = (720, 960), cv2.getNumThreads()
    first = warmed(size=size, frames=5)
    first.apply(frame(5, (99, 358), size=size)[0])
    first.save(tmp_path / "model")
    copies, states = (pickle.loads(pickle.dumps(first)), bgs_plugins.load(tmp_path / "model")), []
    try:
        for count, subtractor in enumerate((first, *copies), 1):
            cv2.setNumThreads(count)
            assert sees(subtractor, *frame(6, (100, 358), size=size))
            states.append(fine_state(subtractor))
    finally:
        cv2.setNumThreads(threads)
    assert states[0] == states[1] == states[2]


def test_a_scan_of_large_frames_finds_the_ball_whatever_it_writes(tmp_path):
    balls = [None] * 10 + [(100 + 15 * step, 300) for step in range(14)]
    images = (frame(0, ball, size=(720, 1280))[0] for ball in balls)
    path, seen = make_video(tmp_path / "ball.mp4", images, preset="ultrafast", crf="12"), []
    options = {"method": "robust:downscale=16", "min_area": 8}
    (event,) = run(path, **options).events
    assert event.peak_area < 60
    assert run(path, **options, on_frame=seen.append).events == [event]
    assert [len(detection.blobs) for detection in seen] == [ball is not None for ball in balls]
    assert not run(path, **options, watch="0,0 1,0 1,0.3 0,0.3").events
    assert not run(path, **options | {"min_area": 100}).events
