import tracemalloc
from types import SimpleNamespace

import av
import numpy as np
import pytest
import toy_dataset as toy

from bgs_plugins import InputError, compare
from bgs_plugins.evaluation.datasets.discovery import find_sequences
from bgs_plugins.evaluation.jobs.playback import LazyFrames, score_masks, score_method
from bgs_plugins.evaluation.noise import Noise
from bgs_plugins.evaluation.scoring import cost
from bgs_plugins.evaluation.scoring.accumulator import SEGMENTS, Accumulator
from bgs_plugins.evaluation.scoring.metrics import count

OFFICIAL_MOVING_PIXELS = {
    "highway": 5_457_989,
    "office": 8_642_094,
    "pedestrians": 670_862,
    "canoe": 1_043_369,
    "traffic": 3_160_756,
}


def test_per_frame_f_skips_frames_without_foreground_and_counts_unknown_as_background():
    accumulator, flagged = Accumulator(3), np.full((1, 4), 255, np.uint8)
    for number, labels in enumerate([(255, 255, 255, 85), (0, 0, 0, 0), (255, 170, 50, 85)]):
        accumulator.add(number, flagged, np.array([labels], np.uint8))
    scores = accumulator.scores()
    assert scores["counts"] == (4, 5, 0, 0)
    assert scores["f_per_frame"] == pytest.approx((1 + 0.5) / 2)


def test_memory_does_not_grow_with_the_length():
    def peak(length):
        accumulator, mask = Accumulator(length), np.zeros((60, 80), np.uint8)
        tracemalloc.start()
        for number in range(length):
            accumulator.add(number, mask, mask, mask.astype(np.float32))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert len(accumulator.scores()["segments"]) == SEGMENTS
        return most

    assert peak(1000) < 1.1 * peak(50)


def test_time_leaves_out_one_off_costs_and_keeps_periodic_ones(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(cost, "time", SimpleNamespace(process_time=lambda: clock.now))

    def apply(number):
        clock.now += 0.001 + 0.05 * (number % 50 == 0) + 9 * (number in (1, 70))

    meter = cost.CostMeter()
    for number in range(220):
        meter.apply(SimpleNamespace(apply=apply), number)
    assert meter.ms_per_frame == pytest.approx(2)


def test_saved_masks_that_never_reach_255_are_not_scored_as_empty(tmp_path):
    (sequence,) = find_sequences(toy.write_sequence(tmp_path, length=1))
    files = {1: toy.save(tmp_path / "out/1.png", toy.truth(0) // 255 * 200)}
    with pytest.raises(InputError, match="out: its masks reach 200, but only 255"):
        score_masks(files, sequence, lambda number, mask: None)


def scores_of(sequence, apply, **members):
    method = SimpleNamespace(apply=apply, **members)
    return score_method(lambda: method, sequence, sequence.needed, Noise(), lambda *_: None)


def test_a_method_that_marks_foreground_with_200_fails_unless_that_is_its_shadow(dataset):
    (sequence,) = find_sequences(dataset)
    with pytest.raises(InputError, match="its masks reach 200, but only 255"):
        scores_of(sequence, lambda frame: (frame[..., 0] > 100) * 200)
    found = scores_of(sequence, lambda f: (f[..., 0] > 100) * 240, getShadowValue=lambda: 240)
    assert found["counts"][:2] == (0, 0)


def test_ground_truth_that_scores_no_pixel_is_refused(dataset):
    for path in (dataset / "groundtruth").iterdir():
        toy.save(path, np.full(toy.SHAPE, 85, np.uint8))
    with pytest.raises(InputError, match=r"every pixel in .* is unknown or outside"):
        scores_of(*find_sequences(dataset), lambda frame: frame[..., 0] > 100)


def write_h264(path, images):
    with av.open(str(path), "w") as video:
        stream = video.add_stream("libx264", 25, {"crf": "28"}, width=32, height=24)
        for image in images:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(image, "gray")))
        video.mux(stream.encode())
    with av.open(str(path)) as video:
        return [frame.to_ndarray(format="bgr24") for frame in video.decode()]


def test_perfect_masks_that_went_through_h264_score_1(dataset, tmp_path):
    masks = [toy.truth(index) * (index not in (5, 6)) for index in range(toy.LENGTH)]
    files = {}
    for number, lossy in enumerate(write_h264(tmp_path / "masks.mp4", masks), 1):
        toy.save(dataset / f"groundtruth/gt{number:06d}.png", masks[number - 1])
        files[number] = toy.save(tmp_path / f"results/{number}.png", lossy)
    scores = score_masks(files, *find_sequences(dataset), lambda *_: None)
    assert scores["counts"][:3] == (10 * toy.SIDE**2, 0, 0)


@pytest.mark.parametrize("is_video", [False, True])
def test_the_first_pass_reads_the_frames_of_the_second_in_any_order(tmp_path, is_video):
    toy.write_sequence(tmp_path, frames=None if is_video else "input/{}.png")
    if is_video:
        write_h264(tmp_path / "video.mp4", map(toy.truth, range(toy.LENGTH)))
    (sequence,), noise = find_sequences(tmp_path), Noise(0.1)
    expected = [noise.apply(frame, number) for number, frame in sequence.frames(sequence.needed)]
    frames = LazyFrames(sequence, noise)
    for index in (0, 1, 7, 7, 3, -1, slice(2, 9, 3)):
        assert np.array_equal(frames[index], expected[index])
    assert np.array_equal(list(frames), expected)


def test_moving_pixels_add_up_to_the_official_totals(real_data):
    totals = {}
    for sequence in find_sequences(real_data / "cdnet"):
        if sequence.name in OFFICIAL_MOVING_PIXELS:
            truths = map(sequence.ground_truth, sequence.ground_truth_files)
            totals[sequence.name] = sum(count(truth, truth).tp for truth in truths)
    assert totals == OFFICIAL_MOVING_PIXELS


@pytest.mark.slow
def test_mog2_gets_its_known_score(real_data):
    assert compare(real_data / "cdnet", "mog2").summary[0]["mean_f"] == pytest.approx(
        0.604, abs=5e-4
    )
