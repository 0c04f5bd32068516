"""Summaries, tables and the report, from cells that are scored in this process."""

import csv
import io
import re
import shutil
from base64 import b64decode
from dataclasses import replace

import cv2
import numpy as np
import pytest
import toy_dataset as toy
from playwright.sync_api import expect, sync_playwright
from scipy import stats

from bgs_plugins.evaluation.datasets.discovery import find_sequences
from bgs_plugins.evaluation.jobs.candidates import Identity
from bgs_plugins.evaluation.noise import Noise
from bgs_plugins.evaluation.report import page as report
from bgs_plugins.evaluation.report.formats import as_csv, as_latex, as_markdown
from bgs_plugins.evaluation.report.notebook import NotebookComparison
from bgs_plugins.evaluation.report.tables import printed_tables
from bgs_plugins.evaluation.results import Cell, Comparison, Setup
from bgs_plugins.evaluation.scoring.accumulator import Accumulator

ERROR_COLOURS = [[0, 0, 0], *(list(report.COLOURS[n]) for n in ("Miss", "Hit", "False alarm"))]
AWKWARD = r"=[a]_b&50%|\x</script><img src=x onerror=alert(1)>"


def cell(method, sequence, shift, noise=Noise()):  # noqa: B008
    """The square, found `shift` pixels too low: F is 1 - shift / 8. None is a failure."""
    place = method, Identity({"note": AWKWARD}), sequence, noise
    if shift is None:
        return Cell(*place, None, f"crashed {AWKWARD}", AWKWARD)
    accumulator = Accumulator(toy.LENGTH)
    for index in range(toy.LENGTH):
        mask = np.roll(toy.truth(index), shift, axis=0)
        accumulator.add(index + 1, mask, toy.truth(index), mask / np.float32(255))
    scores = accumulator.scores() | {"ms_per_frame": 10 / (1 + shift), "peak_memory_mb": 5.0}
    return Cell(*place, {"scores": scores, "machine": "an abacus"})


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    (one,) = find_sequences(toy.write_sequence(tmp_path_factory.mktemp("square")))
    places = [("indoor", "hall"), ("indoor", "shop"), ("outdoor", f"{AWKWARD} road")]
    sequences = [replace(one, category=category, name=name) for category, name in places]
    shifts = {"steady": (2, 2, 2), "mixed": (0, 2, 6), AWKWARD: (0, 0, None)}
    cells = (
        cell(method, sequence, shift and shift + extra, noise)
        for method, own in shifts.items()
        for noise, extra in ((Noise(), 0), (Noise(0.1), 2))
        for sequence, shift in zip(sequences, own, strict=True)
    )
    return NotebookComparison(cells, Setup(AWKWARD, f"bgs compare {AWKWARD}"))


def test_means_ranks_and_intervals_worked_by_hand(comparison):
    steady, mixed, failing = comparison.summary[:3]
    assert [row["method"] for row in comparison.summary[:3]] == ["steady", "mixed", AWKWARD]
    assert mixed["mean_f"] == pytest.approx((1 + 0.75 + 0.25) / 3)
    assert mixed["f_measure"] == pytest.approx(((1 + 0.75) / 2 + 0.25) / 2)
    assert (failing["mean_f"], failing["failed"]) == (pytest.approx(2 / 3), 1)
    assert (failing["pwc"], failing["ms_per_frame"]) == (50, None)
    ranks = [row["rank_sum"] for row in (steady, mixed, failing)]
    assert ranks == [3 + 2.5 + 1, 1.5 + 2.5 + 2, 1.5 + 1 + 3]
    # Each extreme is drawn three times over with probability 1/27, which is more than 2.5%.
    assert (mixed["mean_f_low"], mixed["mean_f_high"]) == (0.25, 1)
    assert (steady["mean_f_low"], steady["mean_f_high"]) == (0.75, 0.75)


def test_ranks_and_intervals_are_scipys(comparison):
    shifts = np.random.default_rng(0).integers(0, 8, (4, 7))
    sequences = [replace(comparison.cells[0].sequence, name=name) for name in "abcdefg"]
    rows = Comparison(
        cell(str(method), sequence, shift)
        for method, own in enumerate(shifts)
        for sequence, shift in zip(sequences, own, strict=True)
    ).summary
    rank_sums = stats.rankdata(shifts, axis=0).sum(axis=1)
    for row in rows:
        method = int(row["method"])
        options = {"n_resamples": 20_000, "method": "percentile", "rng": 1}
        interval = stats.bootstrap([1 - shifts[method] / 8], np.mean, **options).confidence_interval
        assert (row["mean_f_low"], row["mean_f_high"]) == pytest.approx(interval, abs=0.02)
        assert row["rank_sum"] == rank_sums[method]


def test_a_lone_sequence_gets_its_interval_from_its_segments(comparison):
    accumulator = Accumulator(toy.LENGTH)
    for index in range(toy.LENGTH):
        accumulator.add(index, np.roll(toy.truth(0), index % 2 * 8, axis=0), toy.truth(0))
    lone = replace(comparison.cells[0], finished={"scores": accumulator.scores(), "machine": ""})
    (row,) = Comparison([lone]).summary
    assert (row["mean_f_low"], row["mean_f"], row["mean_f_high"]) == (0.25, 0.5, 0.75)


def test_names_stay_text_in_csv_markdown_and_latex(comparison):
    rows = list(csv.DictReader(io.StringIO(as_csv(comparison))))
    assert (rows[-1]["method"], rows[-1]["tp"], rows[-1]["f_measure"]) == (f"'{AWKWARD}", "", "0.0")

    tables = list(printed_tables(comparison))
    markdown, latex = as_markdown(tables), as_latex(tables)
    assert r"| =\[a\]\_b\&50%\|\\x\</script\>\<img" in markdown
    assert "| steady | **0.750** |" in markdown and "0.667 (1 failed)" in markdown
    assert r"={[}a{]}\_b\&50\%\textbar{}\textbackslash{}x\textless{}/script" in latex
    assert r"steady & \textbf{0.750} &" in latex


def test_a_large_report_shows_fewer_frames(comparison, monkeypatch):
    whole = report.as_html(comparison)
    monkeypatch.setattr(report, "_PICTURE_BUDGET", 600_000)
    fewer = report.as_html(comparison)
    assert 3 <= fewer.count('"groundTruth":') < whole.count('"groundTruth":') == 3 * toy.LENGTH


def test_a_notebook_shows_the_ranking_and_each_methods_errors(comparison):
    shown = comparison._repr_html_()
    assert "<b>0.750</b>" in shown and "<script" not in shown and "<img src=x" not in shown
    assert shown.count('alt="Input"') == 3
    png = b64decode(re.search('alt="steady" src="data:image/png;base64,(.*?)"', shown)[1])
    column = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)[[2, 9, 13, 17], 8, ::-1]
    assert column.tolist() == ERROR_COLOURS
    private = NotebookComparison(comparison.cells, Setup(with_frames=False))._repr_html_()
    assert "image/jpeg" not in private and 'alt="steady"' in private


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a comparison's report, which must raise no error and load nothing else."""
    page, events = browser.new_page(), []
    for kind in ("pageerror", "dialog", "console", "request"):
        page.on(kind, lambda event: events.append(getattr(event, "url", event)))
    path = tmp_path / "report.html"

    def open_report(comparison, width=1280):
        path.write_text(report.as_html(comparison), "utf-8")
        page.set_viewport_size({"width": width, "height": 700})
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    loaded = {str(e).partition("#")[0] for e in events if "willReadFrequently" not in str(e)}
    assert loaded == {path.as_uri()}


def test_a_sort_outlasts_a_change_of_noise_level(comparison, open_report):
    page = open_report(comparison)
    names = page.locator(".sheet:visible tbody th")
    expect(names).to_have_text(["steady", "mixed", AWKWARD])
    page.locator(".sheet:visible th", has_text="Rank sum").click()
    expect(names).to_have_text([AWKWARD, "mixed", "steady"])
    page.locator(".sheet:visible th", has_text="Method").click()
    page.locator(".sheet:visible th", has_text="Method").click()
    page.get_by_role("button", name="Noise 0.1").click()
    expect(page.locator(".sheet:visible tr", has_text="steady")).to_contain_text("0.500")
    expect(names).to_have_text(["steady", "mixed", AWKWARD])
    expect(page.locator(".sheet:visible [aria-sort=descending]")).to_have_text("Method")
    expect(page.locator("#setup")).to_contain_text("an abacus")
    expect(page.locator("#command")).to_have_text(f"bgs compare {AWKWARD}")


def test_the_charts_agree_with_the_tables(comparison, open_report):
    page = open_report(comparison)
    assert page.locator("#noise-chart circle").count() == 6
    assert page.locator("#speed-chart circle").count() == 2  # A failure has no time.
    expect(page.locator("#speed-chart svg")).to_contain_text("log scale")
    assert page.locator("#curve-chart [data-method] polyline").count() == 2
    contours = page.locator("#curve-chart svg > polyline")
    expect(contours).to_have_count(0)
    expect(page.locator("#curve-chart title", has_text="mixed")).to_contain_text("mean F 0.667")
    page.select_option("#charted", label="shop")
    expect(contours).to_have_count(5)
    page.locator("#chips button", has_text="mixed").click()
    assert page.locator("#noise-chart circle").count() == 4


@pytest.mark.parametrize("with_frames", [True, False])
def test_the_viewer_shows_each_methods_errors(comparison, open_report, with_frames):
    page = open_report(Comparison(comparison.cells, Setup(with_frames=with_frames)))
    page.get_by_role("button", name="Errors", exact=True).click()
    page.locator("#tiles").scroll_into_view_if_needed()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#where")).to_have_text("Frame 2")
    steady = page.locator("#tiles figure", has_text="steady")
    expect(steady).to_contain_text("16 false alarms, 16 misses")
    column = "c => [2, 9, 13, 17].map(y => [...c.getContext('2d').getImageData(4, y, 1, 1).data])"
    assert [pixel[:3] for pixel in steady.locator("canvas").evaluate(column)] == ERROR_COLOURS
    assert page.locator("#tiles figure", has_text="Input").count() == with_frames
    assert ('"/9j/' in page.content()) == with_frames  # How a JPEG starts in Base64.

    expect(page.locator("#legend")).to_contain_text("Hit")
    page.get_by_role("button", name="Mask").click()
    expect(page.locator("#legend span")).to_have_text(["Foreground", "Background"])
    page.get_by_role("button", name="By sequence").click()
    page.locator(".sheet:visible td.failed a").first.click()
    expect(page.locator("#tiles .failed")).to_have_text(f"Failed: crashed {AWKWARD}")
    assert page.locator("img").count() == 0


def view(page):
    """All that the reader has chosen, as the page shows it."""
    expect(page.locator("#tiles canvas").first).to_be_visible()
    page.wait_for_timeout(200)  # A browser restores forms after the page has loaded.
    parts = "option:checked, [aria-pressed=true], #where, #tiles figcaption, #noise-chart .muted"
    return page.locator(parts).all_text_contents()


def choose_a_view(page):
    for menu in ("#viewed", "#charted"):
        page.select_option(menu, label="shop")
    for name in ("Noise 0.1", "By sequence", AWKWARD, "Next frame", "Next frame", "Mask"):
        page.get_by_role("button", name=name, exact=True).click()
    return view(page)


@pytest.mark.parametrize("way", ["reload", "link", "back", "section"])
def test_the_view_is_kept_in_the_address(comparison, open_report, way):
    page = open_report(comparison)
    default, chosen, address = view(page), choose_a_view(page), page.url
    assert {"shop", "Noise 0.1", "Frame 3", "Mask"} <= set(chosen) - set(default)
    assert not any(AWKWARD in text for text in chosen)
    if way == "section":
        page.get_by_role("link", name="Set-up").click()
        expect(page.locator("#setup")).to_be_in_viewport()
    if way in ("reload", "section"):
        page.reload()
    else:
        page.goto("about:blank")
        page.go_back() if way == "back" else page.goto(address)
    assert view(page) == chosen


def test_an_address_that_names_nothing_here_gives_the_default_view(comparison, open_report):
    page = open_report(comparison)
    default = view(page)
    choose_a_view(page)
    page.evaluate("location.hash = 'sequence=%&frame=x&noise=9&table=-1&hide=&picture=a&charts=b'")
    assert view(page) == default


def test_a_score_opens_its_frames_by_keyboard_and_back_returns(comparison, open_report):
    page = open_report(comparison)
    page.get_by_role("button", name="By sequence").click()
    before = view(page)
    page.locator(".sheet:visible thead button").last.focus()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#viewed option:checked")).to_have_text("shop")
    expect(page.locator("#tiles")).to_be_in_viewport()
    page.keyboard.press("Tab")
    expect(page.locator("#viewed")).to_be_focused()
    page.go_back()
    assert view(page) == before
    expect(page.locator(".sheet:visible")).to_be_in_viewport()


def test_arrow_keys_change_only_frames_that_are_in_sight(comparison, open_report):
    page = open_report(comparison)
    before = view(page)
    page.keyboard.press("ArrowRight")
    assert view(page) == before
    page.get_by_role("link", name="Frames", exact=True).click()
    page.locator("#viewed").focus()
    for key in ("ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    assert {"shop", "Frame 2"} <= set(view(page))


@pytest.mark.parametrize("width", [360, 1280])
def test_no_line_runs_through_a_charts_label(comparison, open_report, width):
    sequence = comparison.cells[0].sequence
    page = open_report(Comparison(cell(f"shift {n}", sequence, n) for n in range(7)), width)
    assert page.locator("#charts [data-method] text").count() == 2 * 7
    assert not page.locator("#charts svg").evaluate_all(
        """charts => charts.flatMap(chart => [...chart.querySelectorAll("[data-method] text")]
          .filter(text => [...chart.querySelectorAll("polyline, path")].some(line => {
            const box = text.getBBox();
            return Array.from({ length: line.getTotalLength() }, (_, i) => line.getPointAtLength(i))
              .some(({ x, y }) => x > box.x && x < box.x + box.width
                && y > box.y + 1 && y < box.y + box.height - 1);
          })).map(text => text.textContent))"""
    )


def test_boxes_and_empty_sequences_are_shown_by_their_own_measures(comparison, open_report):
    masked = comparison.cells[0]
    boxes = {n: np.array([[2, 2, 6, 6, 1], [20, 10, 26, 16, 1]]) for n in range(1, toy.LENGTH + 1)}
    boxed, empty = Accumulator(toy.LENGTH), Accumulator(toy.LENGTH)
    mask = np.zeros(toy.SHAPE, np.uint8)
    mask[2:6, 2:6] = mask[18:20, 2:4] = 255
    for number, own in boxes.items():
        boxed.add_boxes(number, mask, own)
        empty.add(number, mask, np.zeros_like(mask))
    others = [
        replace(masked, sequence=sequence, finished={"scores": one.scores(), "machine": ""})
        for sequence, one in [
            (replace(masked.sequence, name="boxed", boxes=boxes), boxed),
            (replace(masked.sequence, name="empty"), empty),
        ]
    ]
    page = open_report(Comparison([masked, *others]))
    expect(page.locator(".sheet:visible tbody")).to_contain_text(
        re.compile(r"0\.750.*0\.500\s*1\.00\s*0\.02604", re.S)
    )
    expect(page.locator("#boxes-chart title")).to_contain_text("recall 0.500, 1.00 false blobs")
    page.select_option("#viewed", label="boxed")
    page.get_by_role("button", name="Errors", exact=True).click()
    tile = page.locator("#tiles figure", has_text="steady")
    expect(tile).to_contain_text(re.compile("Recall 0.500.*1 false blob, 1 missed box"))
    pixels = """c => [[9, 9], [17, 12], [3, 3], [3, 19]]
        .map(([x, y]) => [...c.getContext('2d').getImageData(x, y, 1, 1).data].slice(0, 3))"""
    page.wait_for_timeout(100)
    assert tile.locator("canvas").evaluate(pixels) == ERROR_COLOURS
    page.select_option("#charted", label="empty")
    expect(page.locator("#charts figure:visible")).to_have_count(0)


def test_on_a_phone_the_names_stay_beside_a_swiped_table(comparison, open_report):
    page = open_report(comparison, width=360)
    page.locator(".sheet:visible .scroller").evaluate("table => table.scrollLeft = 9999")
    last = page.locator(".sheet:visible tbody td").last
    for name in page.locator(".sheet:visible tbody th").all():
        expect(name).to_be_in_viewport(ratio=0.99)
        assert name.bounding_box()["x"] + name.bounding_box()["width"] < last.bounding_box()["x"]


def test_on_a_phone_text_is_whole_and_the_controls_stay_with_the_pictures(comparison, open_report):
    page = open_report(comparison, width=360)
    page.locator("#tiles figure").last.scroll_into_view_if_needed()
    for part in ("#next", "#viewed", "#modes", "#tiles figure:last-child canvas"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#charts figcaption > *").evaluate_all(
        "all => all.every(part => part.scrollWidth <= part.clientWidth)"
    )
    assert page.locator("#charts svg").evaluate_all(
        """all => all.every(chart => chart.getScreenCTM().a > 0.99
          && [...chart.querySelectorAll("text")]
            .map(text => text.getBoundingClientRect())
            .every(box => box.right <= chart.getBoundingClientRect().right + 1))"""
    )
