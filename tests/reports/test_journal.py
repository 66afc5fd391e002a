import pytest
from msgspec.structs import replace

from dalitf_reports.errors import InputError
from dalitf_reports.storage.journal import Finished, Probed, encode_event, replay
from reports.factories import CHECKS, INT8, environment, events

OPENED, PASS, *REST = events()
FAILURE = Finished(replace(PASS.result, status="failed"))


def replayed(*happenings):
    return replay(map(encode_event, happenings), "journal")


def test_a_journal_cut_off_anywhere_gives_each_check_one_result_and_never_a_pass():
    head, tail = encode_event(OPENED), b"".join(map(encode_event, [PASS, *REST]))
    for size in [*range(0, len(tail), 37), len(tail)]:
        run = replay((head + tail[:size]).splitlines(), "journal")
        assert [result.id for result in run.results] == [check.id for check in CHECKS]
        assert run.verdict == "incomplete"


@pytest.mark.parametrize("order", [(PASS, FAILURE), (FAILURE, PASS)])
def test_a_second_result_never_hides_a_failure(order):
    run = replayed(OPENED, *order)
    assert (run.verdict, run.problem.message) == ("not_conformant", f"{INT8} ran twice")


def test_a_check_that_is_not_expected_is_a_fault_of_the_harness():
    run = replayed(OPENED, Finished(replace(PASS.result, id="types.new")))
    assert "does not list types.new" in run.problem.message


def test_workers_must_have_loaded_one_build():
    run = replayed(OPENED, Probed(environment()), Probed(environment(dali="2.3.0")))
    assert "DALI 2.4.0 against DALI 2.3.0" in run.problem.message


@pytest.mark.parametrize(
    ("happenings", "cause"),
    [
        ((), "not a journal"),
        ((PASS,), "not a journal"),
        ((replace(OPENED, version=2),), "has journal version 2"),
        ((replace(OPENED, requirements=()),), "damaged"),
    ],
)
def test_a_foreign_or_newer_journal_is_refused(happenings, cause):
    with pytest.raises(InputError, match=cause):
        replayed(*happenings)
