"""Writes the gallery's generated footage into the current folder."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from bgs_plugins.synthetic import effects
from bgs_plugins.synthetic.actors import Actor, Shadow
from bgs_plugins.synthetic.catalogue.scene import GROUND, SIZE, WIDTH, Backdrop, Scene
from bgs_plugins.synthetic.catalogue.street import traffic, wind
from bgs_plugins.synthetic.figures import Figure, vehicle
from bgs_plugins.video import VideoWriter

STREET = Backdrop.drawn()
CARS = [(20, 1), (70, -1), (120, 1), (170, -1), (220, 1)]  # First frame, and 1 for rightwards.


def street():
    layers = [wind(STREET, 2), *traffic(STREET, 40, 120), effects.sensor_noise(1, 8)]
    return Scene(STREET, 130, layers)


def road():
    rng, cars = STREET.rng(3), []
    for start, way in CARS:
        before, after = (-50, WIDTH + 50)[::way]
        lane = 208 + 20 * way
        path = [(start, before, lane), (start + 55, after, lane)]
        cars.append(Actor(vehicle(rng, (34, 80)), path, Shadow(tip=(0.2, 0.14))))
    return Scene(STREET, 262, [*cars, STREET.noise()])


def arena():
    """An animal that rests for the first two seconds, and then explores."""
    floor = np.full((*SIZE, 3), 90, np.uint8)
    cv2.circle(floor, (160, 120), 112, (196, 204, 208), -1, cv2.LINE_AA)
    body = np.zeros((20, 28, 4), np.uint8)
    cv2.ellipse(body, (14, 10), (12, 8), 0, 0, 360, (48, 54, 66, 255), -1, cv2.LINE_AA)
    turns = np.linspace(0, 1, 30)
    walk = (85 - 60 * turns) * np.exp(10j * turns)
    path = [(50 + 4 * i, 160 + z.real, 130 + z.imag) for i, z in enumerate(walk)]
    animal = Actor(Figure((20, 28), lambda _: body), [(0, *path[0][1:]), *path])
    backdrop = Backdrop([floor])
    return Scene(backdrop, 166, [animal, backdrop.noise()])


def bag():
    """Someone leaves a bag at frame 70, and someone else then passes in front of it."""
    shape = np.full((16, 22, 4), (30, 40, 120, 255), np.uint8)
    carried = [(20, -20, GROUND - 20), (65, 160, GROUND - 20), (70, 160, GROUND)]
    luggage = Actor(Figure((16, 22), lambda _: shape), [*carried, (240, 160, GROUND)])
    owner = [(20, -20, GROUND), (65, 160, GROUND), (70, 160, GROUND), (115, 340, GROUND)]
    passer_by = [(150, 340, GROUND + 8), (240, 50, GROUND + 8)]
    people = [Actor(STREET.person(), path) for path in (owner, passer_by)]
    return Scene(STREET, 240, [luggage, *people, STREET.noise()])


def ball():
    """A ball, five pixels wide, that is thrown across a 1080p street from frame 20 on."""
    backdrop = Backdrop([cv2.resize(STREET.footage[0], (1920, 1080))])

    def throw(frame):
        if (time := frame.index - 20) >= 0:
            centre = 200 + 50 * time, round(900 - 80 * time + 2.6 * time**2)
            cv2.circle(frame.image, centre, 2, (40, 255, 230), -1)

    return Scene(backdrop, 50, [throw, backdrop.noise()])


def conveyor():
    """Six plain boxes on a dark belt, which moves four pixels a frame."""
    grain = cv2.GaussianBlur(STREET.rng(4).normal(70, 6, (100, WIDTH)), (0, 0), 1)

    def belt(frame):
        frame.image[70:170] = np.roll(grain, 4 * frame.index, axis=1)[..., None]

    box = Figure((44, 50), lambda _: np.full((44, 50, 4), (110, 150, 185, 255), np.uint8))
    starts = range(30, 180, 25)
    boxes = [Actor(box, [(start, -30, 142), (start + 100, 370, 142)]) for start in starts]
    return Scene(STREET, 215, [belt, *boxes, STREET.noise()])


def wet():
    """A walker, and the walker's reflection in the pavement."""
    walker = STREET.walker(start=10)
    walker = replace(walker, path=[(time, x, 150) for time, x, _ in walker.path])
    mirrored = replace(walker, transform=np.diag([1.0, -1.0]), labelled_from=np.inf)
    return Scene(STREET, 180, [mirrored, walker, STREET.noise()])


def handheld():
    """A camera that pans to the right and sways, while someone walks."""

    def pan(frame):
        x, y = 0.7 * frame.index, 44 + 5 * np.sin(frame.index / 7)
        view = np.array([[1.35, 0, -x], [0, 1.35, -y]])
        frame.image = cv2.warpAffine(frame.image, view, SIZE[::-1], flags=cv2.INTER_CUBIC)
        frame.ground_truth = cv2.warpAffine(
            frame.ground_truth, view, SIZE[::-1], flags=cv2.INTER_NEAREST
        )

    walker = Actor(STREET.person(), [(20, -20, GROUND), (110, 200, GROUND)])
    return Scene(STREET, 100, [walker, pan, STREET.noise()])


def visit(seed, start):
    """Five seconds from a fixed camera. Someone comes in at frame `start`, if there is one."""
    backdrop = Backdrop.drawn(seed)
    visitors = [backdrop.walker(start)] if start else []
    return Scene(backdrop, 125, [*visitors, backdrop.noise()])


def write_video(path, scene, ground_truth=None):
    """Write `scene` to `path`, and the masks of its second half into the folder `ground_truth`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if ground_truth:
        ground_truth.mkdir()
    with VideoWriter(path) as video:
        for number, (image, labels) in enumerate(scene, start=1):
            video.write(image)
            if ground_truth and number > scene.frames // 2:
                cv2.imwrite(str(ground_truth / f"{number}.png"), labels)


def write_all(folder):
    for scene in (road, arena, ball, conveyor, bag, handheld):
        write_video(folder / f"{scene.__name__}.mp4", scene())
    write_video(folder / "street/video.mp4", street(), folder / "street/groundtruth")
    write_video(folder / "wet/video.mp4", wet(), folder / "wet/groundtruth")
    (folder / "wet-truth").mkdir()
    for number, (_, labels) in enumerate(wet(), start=1):
        cv2.imwrite(str(folder / f"wet-truth/bin{number:06}.png"), labels)
    for name, seed, start in (
        ("door/monday", 2, 50),
        ("garden/monday", 4, None),
        ("yard/monday", 3, 75),
    ):
        write_video(folder / f"recordings/{name}.mp4", visit(seed, start))


if __name__ == "__main__":
    write_all(Path())
