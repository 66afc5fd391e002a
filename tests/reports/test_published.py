"""A verdict looks only at MUSTs, so it hides a false alarm in any other check."""

from pathlib import Path

from dalitf_reports.storage.inputs import read_inputs

PUBLISHED = Path(__file__).parents[2] / "reports/published"


def test_a_published_pass_has_no_unexplained_failure():
    passes = [run for run in read_inputs([PUBLISHED]).runs if run.verdict.startswith("conformant")]
    assert {run.environment.plugin.name for run in passes} == {"nvidia", "reference"}
    assert {run.tier for run in passes} >= {"cpu", "gpu"}
    unexplained = {
        (run.tier, result.id)
        for run in passes
        for result in run.results
        if result.unwaived_failure and result.level != "INFO"
    }
    assert not unexplained
