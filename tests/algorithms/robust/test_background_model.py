"""`robust`'s model and features, against whole-array versions of their definitions."""

import copy

import numpy as np
import pytest

from bgs_plugins.algorithms.robust.background_model import BackgroundModel
from bgs_plugins.algorithms.robust.features import FEATURES, LEVELS, measure
from bgs_plugins.algorithms.robust.residual_flow import update_flow
from bgs_plugins.core.model import Learning
from bgs_plugins.synthetic.textures import smooth_field

SHAPE = (21, 37)


def opponent(bgr):
    blue, green, red = np.asarray(bgr, float)
    return np.stack([(blue + green + red) / 3, (blue - red) / 2, (2 * green - blue - red) / 4])


def squash(value, half_way):
    return value / (np.abs(value) + half_way)


def length(*parts):
    return np.sqrt(sum(part**2 for part in parts))


def neighbours(plane):
    """Left, right, above and below, with the edges repeated."""
    padded = np.pad(plane, 1, mode="edge")
    return padded[1:-1, :-2], padded[1:-1, 2:], padded[:-2, 1:-1], padded[2:, 1:-1]


def slopes(plane):
    left, right, above, below = neighbours(plane)
    return (right - left) / 2, (below - above) / 2


@pytest.fixture(params=range(3))
def case(request):
    """A model in any state, and an image that it has just loaded."""
    rng = np.random.default_rng(request.param)
    image = rng.integers(0, 256, (*SHAPE, 3), np.uint8)
    model = BackgroundModel.start(image)
    model.mean[:] = (model.mean + rng.normal(0, 30, model.mean.shape)).clip(0)
    model.variance[:] = rng.uniform(0, 200, model.variance.shape)
    model.recent += rng.normal(0, 10, model.recent.shape)
    model.previous += rng.normal(0, 10, model.previous.shape)
    model.frames_in_view[:] = rng.integers(1, 140, SHAPE)
    model.unmasked_mean += rng.normal(0, 10, model.unmasked_mean.shape)
    model.unmasked_variance[:], model.activity[:] = rng.uniform(0, 100, (2, *SHAPE))
    model.load(image)
    return model, image, rng


def test_features_follow_their_definitions(case):
    model, image, rng = case
    flow = rng.normal(0, 5, (2, *SHAPE)).astype(np.float32)
    seen, known = opponent(image.transpose(2, 0, 1)), opponent(model.mean.clip(max=255))
    luma, back, (luma_variance, colour_variance) = seen[0], known[0], model.variance
    lit = ((luma + 8) / (back + 8)).clip(0.25, 2)
    colour = seen[1:] - lit * known[1:]
    deviation = np.sqrt(luma_variance + colour_variance + 3)
    around = np.stack([back, *neighbours(back)])
    beyond = np.maximum(luma - around.max(axis=0), around.min(axis=0) - luma).clip(0)
    edge, back_edge = np.stack(slopes(luma)), np.stack(slopes(back))
    new, old = (
        length(*slopes(planes[0]), *slopes(2 * planes[1]), *slopes(2 * planes[2]))
        for planes in (seen, known)
    )
    expected = [
        luma / 127.5 - 1,
        back / 127.5 - 1,
        squash((luma - back) / np.sqrt(luma_variance + 2), 4),
        squash((luma - back) / (luma + back + 16), 0.3),
        squash(length(*colour) / np.sqrt(colour_variance + 1), 4),
        squash(length(*colour, luma - back), 25),
        squash(colour[0], 10),
        squash(np.sqrt(luma_variance), 8),
        squash(length(*(seen - model.previous)) / deviation, 4),
        squash(length(*(model.recent - known)) / deviation, 2),
        squash(beyond / np.sqrt(luma_variance + 2), 3),
        (1 - model.frames_in_view / 10).clip(0),
        squash(length(*edge), 10),
        squash(length(*back_edge), 10),
        squash(length(*(edge - lit * back_edge)) / np.sqrt(luma_variance + 1), 3),
        (edge * back_edge).sum(axis=0) / (length(*edge) * length(*back_edge) + 2),
        squash(colour[1], 6),
        squash(model.activity / deviation, 2),
        squash(length(*(seen - model.unmasked_mean)) / np.sqrt(model.unmasked_variance + 3), 2),
        squash(model.frames_in_view.clip(max=100), 15),
        (new - old) / (new + old + 5),
        squash(length(*(seen - model.recent)) / deviation, 3),
        *squash(flow, 0.6),
    ]
    features = np.full((len(FEATURES), 32, 48), -128, np.int8)
    motion = measure(model, flow, features)
    np.testing.assert_allclose(motion, length(*(seen - model.previous)) / deviation, rtol=1e-3)
    padded = np.pad(expected, ((0, 0), (0, 32 - SHAPE[0]), (0, 48 - SHAPE[1])), mode="edge")
    np.testing.assert_allclose(features, LEVELS * padded, atol=0.52)
    assert features.min() >= -LEVELS
    measure(model, None, features)
    assert (features[-2] == -LEVELS).all() and not features[-1].any()


@pytest.mark.parametrize("young", [0, 1])
def test_learning_follows_its_definition(case, young):
    model, image, rng = case
    foreground, held = (rng.random((2, *SHAPE)) < 0.3).astype(np.uint8) * np.uint8(255)
    stale = rng.uniform(-5, 5, SHAPE).astype(np.float32)
    before, planes = copy.deepcopy(model), image.transpose(2, 0, 1)
    model.learn(image, foreground, stale, Learning(0.05, bool(young), held, 1, 1.0))

    def squares(difference):
        return np.stack([difference[0] ** 2, (difference[1:] ** 2).sum(axis=0)])

    def towards(name, target, rate):
        return getattr(before, name) + rate * (target - getattr(before, name))

    seen, free = opponent(planes), held == 0
    everywhere = free * np.maximum(0.05, young / (before.frames_in_view + 1))
    masked = everywhere * (foreground == 0)
    error = squares(seen - opponent(before.mean.clip(max=255)))
    limit = np.minimum(4 * squares(seen - before.recent), 9 * before.variance.sum(axis=0) + 100)
    target = np.where((planes > 250) & (before.mean > 255), before.mean, planes)
    motion = 4 * squares(seen - before.recent).sum(axis=0)
    lasting = error.sum(axis=0) > np.maximum(4 * before.variance.sum(axis=0) + 9, motion)
    faster = lasting * np.interp(stale, (0, 3), (0, 0.2)) * free
    assert lasting.any() and not lasting.all()
    expected = {
        "mean": towards("mean", target, np.maximum(masked, faster)),
        "variance": towards("variance", np.minimum(error, limit), masked),
        "previous": seen,
        "recent": towards("recent", seen, 0.2),
        "unmasked_mean": towards("unmasked_mean", seen, everywhere),
        "unmasked_variance": towards(
            "unmasked_variance", length(*(seen - before.unmasked_mean)) ** 2, everywhere
        ),
        "activity": towards("activity", length(*(seen - before.previous)), everywhere),
        "frames_in_view": before.frames_in_view + free,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(getattr(model, name), values, atol=1e-2, err_msg=name)
    shown = model.image.transpose(2, 0, 1)
    np.testing.assert_allclose(shown, expected["mean"].clip(max=255), atol=0.501)


def test_relighting_equals_having_seen_the_relit_image():
    image = 2 * np.random.default_rng(0).integers(0, 100, (*SHAPE, 3), np.uint8)
    gain = np.array([0.5, 1, 0.5], np.float32)
    model, expected = (
        BackgroundModel.start(image),
        BackgroundModel.start((image * gain + 7).astype(np.uint8)),
    )
    model.relight(gain, 7)
    for name in ("mean", "recent", "previous", "unmasked_mean", "image"):
        np.testing.assert_allclose(getattr(model, name), getattr(expected, name), atol=1e-3)


def test_the_first_variance_is_the_noise():
    noisy = np.random.default_rng(0).normal(128, 12, (120, 160, 3)).astype(np.uint8)
    assert BackgroundModel.start(noisy).variance[0, 0, 0] == pytest.approx(12**2 / 3, rel=0.15)


@pytest.mark.parametrize(("shift", "sign"), [(-2, 1), (2, -1)])
def test_flow_along_the_camera_tells_a_followed_object_from_near_scenery(shift, sign):
    """The background moves right in the frame, so a followed object moves left in the model."""
    previous = 128 + 40 * smooth_field(np.random.default_rng(0), (64, 96), 6)
    luma, flow = np.roll(previous, shift, axis=1), np.zeros((2, 64, 96), np.float32)
    for _ in range(10):
        measured = update_flow(flow, luma, previous, np.array([2.0, 0]))
    np.testing.assert_allclose(np.median(measured, axis=(1, 2)), (2, 2 * sign), atol=0.2)
