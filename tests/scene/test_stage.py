"""What the scene stage makes of whole frames, with a model that does only as it is told."""

from itertools import islice

import cv2
import numpy as np
import pytest
from filmed import NOTHING, SIZE, camera, elsewhere, noisy, view

from bgs_plugins.scene.camera import motion as camera_motion
from bgs_plugins.scene.exposure import relit
from bgs_plugins.scene.stage import SceneStage
from bgs_plugins.scene.warping import corner_shifts
from bgs_plugins.synthetic.textures import smooth_field, to_image

GREY = np.full((*SIZE, 3), 128, np.uint8)
ROWS, COLUMNS = np.indices(SIZE)


class Model:
    """A background that is restarted, relit and warped, and learns nothing else."""

    def __init__(self, image=None):
        self.background = view() if image is None else image.copy()
        self.stage = SceneStage.start(self.background)

    def see(self, images, learning=True, foreground=NOTHING, due=True):
        views = []
        for image in images:
            seen = self.stage.observe(image, self.background, foreground, learning, due)
            if seen.new_background is not None:
                self.background = seen.new_background.copy()
            if seen.gain is not None:
                self.background = relit(self.background, seen.gain)
            if seen.warp is not None:
                seen.warp.picture(self.background)
            views.append(seen)
        return views

    def distance(self, image):
        return cv2.absdiff(self.background, image).mean()


def states(views):
    return [seen.state for seen in views]


def compressed(image):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], 1)


def restarts(views):
    return [number for number, seen in enumerate(views) if seen.new_background is not None]


@pytest.fixture
def registered(monkeypatch):
    """The frames that were registered."""
    images, register = [], camera_motion.register
    monkeypatch.setattr(camera_motion, "register", lambda *a: images.append(a[0]) or register(*a))
    return images


def test_a_frame_that_looks_as_usual_is_checked_only_when_due(registered):
    model = Model()
    for due in (False, False, True, False):
        model.see([view()], due=due)
    assert len(registered) == 1


@pytest.mark.parametrize("foreground", [NOTHING, ~NOTHING])
def test_a_change_of_light_is_checked_even_under_the_mask(registered, foreground):
    Model().see([view() // 2], foreground=foreground, due=False)
    assert len(registered) == 1


def test_every_jump_of_a_flickering_gain_is_followed():
    model = Model(view() // 2)
    for gain in np.random.default_rng(0).uniform(0.8, 1.2, 40):
        image = noisy(view() // 2 * gain)
        model.see([image], due=False)
        assert abs(model.background.mean() / image.mean() - 1) < 0.03


@pytest.mark.parametrize("sigma", [1, 2, 5])
def test_lost_focus_is_made_up_for_outside_objects(sigma):
    image = view()
    image[60:110, 30:60] = 0, 0, 255
    blurred = noisy(cv2.GaussianBlur(image, (0, 0), sigma), 1)
    (seen,) = Model().see([blurred])
    assert seen.state == "normal"
    assert cv2.absdiff(seen.image, view())[:, 90:].mean() < 2.5
    np.testing.assert_array_equal(seen.image[70:100, 40:50], blurred[70:100, 40:50])


def test_a_frozen_model_gets_the_image_in_its_own_light_and_place():
    (seen,) = Model().see([view(5, -3) // 2], learning=False)
    assert seen.gain is None and seen.warp is None
    assert cv2.absdiff(seen.image, view()).mean() < 2


# The camera moves.


def test_jitter_is_taken_out_of_the_frames_and_leaves_the_model_alone():
    shifts = np.random.default_rng(0).uniform(-4, 4, (40, 2))
    views = Model().see(view(*shift) for shift in shifts)
    assert not any(seen.moving or seen.warp for seen in views)
    for seen, shift in zip(views, shifts, strict=True):
        assert np.abs(corner_shifts(seen.pose, SIZE) + shift).max() < 0.25


@pytest.mark.parametrize("knock", [(12, -9), (25, 4), (-20, 20)])
def test_a_jittering_camera_is_followed_through_a_knock(knock):
    model = Model()
    model.see(view(*shift) for shift in np.random.default_rng(0).uniform(-2, 2, (20, 2)))
    assert not restarts(model.see([view(*knock)] * 10))
    assert model.distance(view(*knock)) < 2


@pytest.mark.parametrize("speed", [0.3, 2.37, 12])
def test_a_pan_moves_the_model_by_whole_pixels_until_it_stops(speed):
    model, path = Model(), np.arange(1, min(60, 150 / speed)) * speed
    views = model.see(noisy(view(x), seed=n) for n, x in enumerate(path))
    assert views[-1].moving and set(states(views[2:])) == {"moving"}
    assert sum(not seen.warp.is_whole_shift for seen in views if seen.warp) <= 2
    after = model.see([view(path[-1])] * 8)[-1]
    assert (after.state, after.moving, after.is_warped) == ("normal", False, False)
    assert model.distance(view(path[-1])) < 3


def test_a_zoom_interpolates_the_model_only_now_and_then():
    model = Model()
    views = model.see([view(zoom=1.005**n) for n in range(60)] + [view(zoom=1.005**59)] * 8)
    assert views[50].moving
    assert sum(not seen.warp.is_whole_shift for seen in views if seen.warp) <= 12
    assert model.distance(view(zoom=1.005**59)) < 4


@pytest.mark.parametrize("knock", [(3, -2), (17, 4, 1, 4)])
def test_the_model_follows_a_knock_without_a_restart(knock):
    model = Model()
    views = model.see([view(*knock)] * 10)
    assert not restarts(views) and views[-1].state == "normal"
    assert model.distance(view(*knock)) < 2


@pytest.mark.parametrize("away", [(90, 0, 1), (0, 0, 1.5)])
def test_a_camera_that_comes_back_finds_who_has_arrived_meanwhile(away):
    model, path = Model(), np.linspace((0, 0, 1), away, 40)
    model.see(view(*position) for position in path)

    def with_visitor(x, y, zoom):
        image = view(x, y, zoom)
        left, top, _ = camera(x, y, zoom) @ (4, 40, 1)
        return cv2.rectangle(image, (round(left), round(top), 18, 50), (0, 0, 255), -1)

    model.see(with_visitor(*position) for position in [*path[::-1], *[path[0]] * 8])
    assert cv2.absdiff(model.background, view())[40:90, 4:22].mean() < 6


def test_a_large_vehicle_is_no_camera_motion_even_if_the_model_holds_it():
    def street(left):
        image = view()
        image[35:] = np.roll(elsewhere(), left, axis=1)[35:]
        return image

    for model in (Model(), Model(street(0))):
        assert set(states(model.see(street(3 * n) for n in range(1, 10)))) == {"normal"}


def test_flowing_water_is_no_camera_motion():
    rng = np.random.default_rng(0)
    height, frames = smooth_field(rng, SIZE, 2.5, 4), []
    for _ in range(30):  # The waves drift, and 0.9 of their shape is left a frame later.
        height = 0.9 * np.roll(height, 1, axis=0) + 0.44 * smooth_field(rng, SIZE, 2.5, 4)
        frames.append(to_image(np.dstack([120 + 8 * height] * 3)))
    assert set(states(Model(frames[0]).see(frames[1:]))) == {"normal"}


def test_a_river_below_a_still_bank_is_no_camera_motion():
    rng = np.random.default_rng(0)
    height = smooth_field(rng, SIZE, 2.5, 2)

    def river(speed, waves):  # The water is fastest at the bottom, as under a shear.
        shear = np.array([[1, speed / 70, -speed * 50 / 70], [0, 1, 0]])
        water = cv2.warpAffine(120 + 25 * waves, shear, SIZE[::-1], borderMode=cv2.BORDER_REFLECT)
        return np.vstack([view()[:50], to_image(np.dstack([water[50:]] * 3))])

    later = river(2, 0.97 * height + 0.25 * smooth_field(rng, SIZE, 2.5, 2))
    assert states(Model(river(0, height)).see([later])) == ["normal"]


STONES = 120 + 30 * smooth_field(np.random.default_rng(2), (400, 400), 2)


def gravel(x, y=0, ripple=0.0, phase=0.0):
    """A texture that has moved by `x` and `y`, seen through waves of amplitude `ripple`."""
    across = COLUMNS - x + ripple * np.sin(ROWS / 4 + phase)
    down = ROWS - y + ripple * np.sin(COLUMNS / 5 + 1.3 * phase)
    moved = cv2.remap(STONES, *np.float32([across, down]), cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
    return to_image(np.dstack([moved] * 3))


@pytest.mark.parametrize(
    ("belt", "velocity", "sigma"),
    [
        (np.s_[15:105], (1.5, 0), 1),
        (np.s_[:100], (-4, 0), 3),
        (np.s_[:, 30:], (0, 1), 1),
        (np.s_[:, 15:145], (0, -7), 2),
    ],
)
def test_a_wide_belt_beside_a_still_room_is_no_camera_motion(belt, velocity, sigma):
    def frame(index):
        image = cv2.addWeighted(view(), 0.7, np.flip(gravel(50)), 0.3, 0)
        image[belt] = gravel(*np.multiply(velocity, index))[belt]
        return compressed(noisy(image, sigma, index))

    assert set(states(Model(frame(0)).see(map(frame, range(1, 25))))) == {"normal"}


def test_a_belt_that_was_taken_for_a_pan_is_given_up_when_the_room_shows():
    frames = [gravel(2 * index) for index in range(110)]
    for image in frames[10:]:
        image[:25] = np.flip(gravel(50))[:25]
    views = Model(frames[0]).see(frames[1:])
    assert views[8].moving and set(states(views[-20:])) == {"normal"}


@pytest.mark.parametrize(("speed", "ripple", "wait"), [(1, 0.6, 35), (2, 1, 35), (2, 1.5, 140)])
def test_a_rippling_river_that_fills_the_view_is_given_up(speed, ripple, wait):
    frames = [noisy(gravel(speed * n, 0, ripple, n / 4), 1, n) for n in range(wait + 30)]
    assert set(states(Model(frames[0]).see(frames[1:])[wait:])) == {"normal"}


def bars(image):
    image[:14] = image[-14:] = 16


def time_stamp(image):
    image[:12, :110] = 0
    cv2.putText(image, "2024-03-01 12:44:10", (2, 9), 0, 0.3, (255, 255, 255), 1, cv2.LINE_AA)


def banner(image):
    image[-14:] = 230
    cv2.putText(
        image, "A long caption across the view", (2, 116), 0, 0.3, (90, 0, 0), 1, cv2.LINE_AA
    )


@pytest.mark.parametrize("overlay", [bars, time_stamp, banner])
@pytest.mark.parametrize("rest", [0, 110])
def test_captions_and_bars_do_not_hold_a_moving_camera(overlay, rest):
    frames = [noisy(gravel(1.5 * n, 0.5 * n), 1, n) for n in range(25)]
    for image in frames:
        overlay(image)
    model = Model(frames[0])
    model.see([frames[0]] * rest, due=False)
    views = model.see(frames[1:])
    assert set(states(views)) == {"moving"} and not restarts(views)


def test_more_light_on_a_smooth_road_is_no_camera_motion():
    slope = np.add.outer(np.arange(120), np.arange(160)) / 4
    road = np.dstack([80 + slope + 2 * smooth_field(np.random.default_rng(0), SIZE, 3)] * 3)
    assert states(Model(to_image(road)).see([to_image(1.06 * road)])) == ["normal"]


# The scene changes.


@pytest.mark.parametrize("corrupt", [[GREY] * 5, [elsewhere(n) for n in range(5)]])
def test_a_few_corrupt_frames_are_ignored(corrupt):
    *bad, good = Model().see([*corrupt, view()])
    assert all(seen.ignored and seen.state == "changed" for seen in bad)
    assert good.learnable and good.state == "normal" and not restarts([good])


@pytest.mark.parametrize("level", [128, 255])
def test_a_covered_lens_stays_blocked_and_the_model_outlasts_it(level):
    model = Model()
    views = model.see(noisy(np.full_like(GREY, level), seed=n % 3) for n in range(300))
    assert set(states(views[9:])) == {"blocked"} and not restarts(views)
    assert states(model.see([view()])) == ["normal"] and model.distance(view()) == 0


@pytest.mark.parametrize("level", [0, 20])
def test_darkness_stays_blocked_and_the_background_returns_with_the_light(level):
    model = Model()
    views = model.see(noisy(np.full_like(GREY, level), seed=n % 3) for n in range(200))
    assert set(states(views[9:])) == {"blocked"} and not any(seen.ignored for seen in views[100:])
    assert states(model.see([view()] * 2))[-1] == "normal" and model.distance(view()) == 0


@pytest.mark.parametrize(
    "shading",
    [20 + COLUMNS, 30 + 120 * np.exp(-((COLUMNS - 90) ** 2 + (ROWS - 50) ** 2) / 3200)],
    ids=["slope", "glow"],
)
def test_a_cover_that_light_shines_through_stays_blocked(shading):
    views = Model().see(noisy(np.dstack([shading] * 3), seed=n) for n in range(30))
    assert set(states(views[9:])) == {"blocked"} and not restarts(views)


def test_new_shading_on_a_bare_wall_is_no_covered_lens():
    wall, relit_wall = (noisy(np.dstack([20 + 1.4 * each] * 3)) for each in (COLUMNS, ROWS))
    assert "blocked" not in states(Model(wall).see([relit_wall] * 30))


def test_a_lens_that_is_covered_in_a_pan_is_blocked_until_the_next_picture():
    model = Model()
    assert model.see(view(2 * n) for n in range(20))[-1].moving
    views = model.see(noisy(GREY, seed=n) for n in range(60))
    assert set(states(views[9:])) == {"blocked"} and not restarts(views)
    assert restarts(model.see([view(150)] * 6)) == [3]


@pytest.mark.parametrize("speed", [3, 20])
def test_a_turn_to_a_blank_sky_is_no_covered_lens(speed):
    tall = np.vstack([np.full((200, 160, 3), (230, 190, 160), np.uint8), view(0, 40)])
    tops = [*range(200, 0, -speed), *[0] * 30]
    views = Model(tall[200:]).see(noisy(tall[top : top + 120], seed=top) for top in tops)
    assert "blocked" not in states(views) and views[-1].state == "normal"


def test_corrupt_frames_of_alternating_kinds_are_not_ignored_for_ever():
    views = Model().see(elsewhere(n) if n % 2 else GREY for n in range(40))
    assert states(views) == ["changed"] * 19 + ["blocked"] * 21


def test_plain_ground_that_its_only_object_has_left_is_no_covered_lens():
    with_object = noisy(GREY)
    with_object[30:90, 50:110] = elsewhere()[30:90, 50:110] // 4
    assert set(states(Model(with_object).see(noisy(GREY, seed=n) for n in range(12)))) == {"normal"}


def test_dim_light_is_no_covered_lens():
    assert states(Model().see([noisy(view() / 10, 1)])) == ["normal"]


def test_a_cut_restarts_the_model_on_its_fourth_frame():
    model = Model()
    views = model.see([elsewhere()] * 6)
    assert states(views) == ["changed"] * 4 + ["normal"] * 2
    assert restarts(views) == [3] and model.distance(elsewhere()) == 0


def test_a_picture_replaces_a_background_of_one_colour_and_an_object_does_not():
    with_object = GREY.copy()
    with_object[20:100, 30:120] = elsewhere()[20:100, 30:120]
    assert restarts(Model(GREY).see([view()] * 6)) == [3]
    assert set(states(Model(GREY).see([with_object] * 6))) == {"normal"}


def test_a_cut_along_the_same_street_is_a_cut():
    assert restarts(Model().see([view(150)] * 6)) == [3]


def passing(texture, speed, length, transposed=False):
    """Frames in which a strip of `texture` passes close before `view()`, until it has gone."""
    ground = view().swapaxes(0, 1) if transposed else view()
    rows, columns = np.indices(ground.shape[:2])
    for front in range(speed, length + ground.shape[1] + 3 * speed, speed):
        along = front - columns
        strip = texture[rows % texture.shape[0], along % texture.shape[1]]
        image = np.where(((along > 0) & (along < length))[..., None], strip, ground)
        yield noisy(image.swapaxes(0, 1) if transposed else image, seed=front).copy()


@pytest.mark.parametrize(("speed", "transposed"), [(2, False), (9, True), (50, False)])
def test_a_long_train_is_foreground_and_leaves_the_old_background(speed, transposed):
    model = Model()
    views = model.see(
        passing(elsewhere(), speed, 160 + 70 * speed, transposed), foreground=~NOTHING
    )
    assert states(views).count("blocked") >= 70
    assert set(states(views)) == {"normal", "blocked"} and not restarts(views)
    assert views[-1].state == "normal" and model.distance(view()) < 1


def test_an_object_that_stops_over_the_lens_is_learnt_after_a_while():
    arriving = list(islice(passing(elsewhere(), 10, 1000), 20))
    views = Model().see(arriving + [arriving[-1]] * 60, foreground=~NOTHING)
    assert set(states(views[17:65])) == {"blocked"} and len(restarts(views)) == 1


def test_where_no_motion_fits_each_frame_is_compared_with_the_last():
    frames = [elsewhere(n) for n in range(16)]
    views = Model().see(frames)
    assert restarts(views) == list(range(9, 16)) and views[-1].moving
    np.testing.assert_array_equal(views[-1].new_background, frames[-2])


def test_a_frozen_model_is_never_restarted_and_never_blind():
    views = Model().see([elsewhere()] * 20, learning=False)
    assert not restarts(views) and set(states(views)) == {"changed"}
    assert not any(seen.ignored for seen in views[3:])


def test_a_belt_is_not_followed_after_the_camera_has_trembled():
    room = cv2.addWeighted(view(), 0.7, np.flip(gravel(50)), 0.3, 0)
    frames = [np.vstack([room[:30], gravel(0.4 * index)[30:]]) for index in range(30)]
    views = Model(frames[0]).see([np.roll(frames[0], 1, axis=0), *frames])
    assert views[0].is_warped and not any(seen.is_warped for seen in views[5:])
