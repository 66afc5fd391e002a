import shutil

import pytest
from msgspec.structs import replace

from dalitf_reports.model.results import Problem, Triage
from dalitf_reports.render.report import write_report
from dalitf_reports.storage.inputs import read_inputs
from reports.browser import Browser
from reports.factories import ABORT, FLOAT, HOSTILE, INT8, SAMPLES, edited, make_run

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
STOCK = "run=nvidia-tf2.15-dali2.4.0-cpu"
FAILING = make_run({INT8: "failed", ABORT: "crashed"}, message=HOSTILE, cpu=HOSTILE)
RUNS = [
    edited(FAILING, INT8, triage=Triage("passed")),
    make_run(plugin="reference", waivers=()),
    make_run(checks=(), problem=Problem("build", "error: no member"), tensorflow="2.12.1"),
    make_run(plugin="<img src=x>", dali="1.35.0"),
]


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Browser(CHROMIUM, tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def visit(chromium, tmp_path):
    """Opens a report. The page may throw nothing and fetch nothing."""

    def opened(fragment="", runs=RUNS):
        benchmarks = read_inputs([SAMPLES / "bench-1.json"]).benchmarks
        chromium.open(write_report(runs, benchmarks, tmp_path, ["html"])[0], fragment)
        return chromium

    chromium.complaints.clear()
    yield opened
    assert chromium.complaints == []


def test_it_opens_on_the_grid_and_leads_to_the_failure(visit):
    page = visit()
    assert page.texts("a.cell b") == ["⊘ no build", "✗ fail", "✓ pass", "✓ pass"]
    assert page.texts("td.tight > a") == ["TYPE-001", "ROB-001"]
    page.click("a.cell.bad")
    (detail,) = page.texts(".detail")
    assert f"dalitf run --only '{INT8}'" in detail
    assert "the fault is the plugin's" in detail


def test_areas_and_requirements_unfold_to_the_waiver(visit):
    page = visit(STOCK)
    page.click(".area > summary", "robustness")
    page.click(".requirement > summary", "A bad pipeline raises.")
    assert "aborts shipped It aborts." in page.texts(".detail dd")


def test_passes_beside_a_failure_are_one_click_away(visit):
    page = visit(STOCK)
    assert page.texts(".check code") == [INT8]
    page.click(".more", "1 more")
    assert page.texts(".check code") == [INT8, FLOAT]


def test_a_cell_that_does_not_build_shows_its_log(visit):
    page = visit()
    page.click("a.cell.void")
    assert page.texts(".verdict strong, pre") == ["⊘ does not build", "error: no member"]


def test_names_in_a_requirement_are_set_as_code(visit):
    requirement = replace(FAILING.requirements[0], statement="`<b>` is kept.")
    assert visit("", [replace(FAILING, requirements=(requirement,))]).texts(".grow code") == ["<b>"]


def test_hostile_text_stays_text(visit):
    page = visit(STOCK)
    assert page.texts(".detail pre")[0] == HOSTILE.replace("\0", r"\x00").replace("\x1b", r"\x1b")
    assert page.js("[document.scripts.length, document.images.length]") == [2, 0]


def test_filter_and_search_narrow_the_checks_and_stay_in_the_address(visit):
    page = visit(STOCK)
    page.click(".toolbar button", "passed")
    page.search("BIT float")
    assert page.texts(".check code") == [FLOAT]
    assert visit(page.js("location.hash.slice(1)")).texts(".check code") == [FLOAT]


def test_a_link_reaches_a_row_however_far_down(visit):
    many = tuple(replace(FAILING.results[1], id=f"types.exact[{n}&#]") for n in range(300))
    page = visit(f"{STOCK}&check=types.exact[250%26%23]", [replace(FAILING, results=many)])
    assert page.texts(".check.linked[open] code") == ["types.exact[250&#]"]
    page.click(".check + .check .permalink")
    assert page.texts(".check.linked[open] code") == ["types.exact[1&#]"]


def test_subjects_stand_side_by_side(visit):
    page = visit("view=compare")
    assert page.texts(".rows th strong") == ["nvidia", "reference"]
    assert page.texts(".rows td .pill") == ["✗ MUST failed", "✓ passed", "* waived", "✓ passed"]


def test_benchmarks_are_plotted_from_zero(visit):
    page = visit("view=benchmarks")
    widths = page.js("[...document.querySelectorAll('rect')].map(bar => bar.getBBox().width)")
    assert [width / widths[1] for width in widths] == pytest.approx([0.5, 1, 0.25], abs=0.01)


def test_the_theme_switches(visit):
    page, background = visit(), "getComputedStyle(document.body).backgroundColor"
    light = page.js(background)
    page.click("#theme")
    assert (light, page.js(background)) == ("rgb(245, 246, 248)", "rgb(15, 19, 24)")


def test_printing_unfolds_every_failure(visit):
    page = visit(STOCK)
    page.call("Page.printToPDF")
    assert page.texts(".check[open] code") == [INT8, ABORT]
