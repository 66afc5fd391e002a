"""Fills in what the results of an earlier release hold in another form."""

from msgspec.structs import replace

from dalitf_reports.model.results import Result, Run
from dalitf_reports.model.waivers import LOAD_FAILURE


def migrate(run: Run) -> Run:
    if run.environment.suite != "0.1.0":
        return run
    return replace(run, results=tuple(map(_with_kind, run.results)))


def _with_kind(result: Result) -> Result:
    """0.1.0 marked a load failure only in the first line of its message."""
    is_load_failure = LOAD_FAILURE in result.message.partition("\n")[0]
    return replace(result, kind="load") if is_load_failure else result
