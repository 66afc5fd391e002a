import pytest

from dalitf_reports.model.results import Problem
from dalitf_reports.model.verdict import exit_code
from reports.factories import ABORT, CHECKS, HINT, INT8, LOCAL, SELECT, make_run


@pytest.mark.parametrize(
    ("run", "verdict", "code"),
    [
        (make_run(), "conformant", 0),
        (make_run({HINT: "failed", SELECT: "crashed"}), "conformant", 0),
        (make_run({ABORT: "crashed"}), "conformant_with_waivers", 0),
        (make_run({INT8: "failed"}, waivers=(LOCAL,)), "accepted_with_local_waivers", 0),
        (make_run(checks=CHECKS[:2]), "partial", 0),
        (make_run({SELECT: "not_run"}), "incomplete", 3),
        (make_run(checks=CHECKS[-1:]), "incomplete", 3),
        (make_run(checks=()), "incomplete", 3),
        (make_run(problem=Problem("network", "")), "incomplete", 3),
        (make_run(problem=Problem("load", "")), "not_conformant", 1),
        (make_run(problem=Problem("build", "")), "not_conformant", 1),
        (make_run({ABORT: "timeout"}), "not_conformant", 1),
        (make_run({INT8: "failed", HINT: "not_run"}), "not_conformant", 1),
    ],
)
def test_the_verdict_is_the_first_row_that_holds(run, verdict, code):
    assert (run.verdict, exit_code(run)) == (verdict, code)


def test_strict_counts_a_should_but_never_an_info():
    assert exit_code(make_run({HINT: "failed"}), strict=True) == 1
    assert exit_code(make_run({SELECT: "failed"}), strict=True) == 0
