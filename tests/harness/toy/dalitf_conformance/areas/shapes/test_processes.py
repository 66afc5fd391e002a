import os

import pytest

from dalitf_harness import context

pytestmark = pytest.mark.requirement("SHAPE-001")


def elsewhere():
    subject = context.current().subject.api
    subject.DALIDataset("elsewhere")
    return os.getpid(), subject.calls


def test_second_process(call):
    call("here")
    pid, calls = context.current().in_new_process(elsewhere)
    assert pid != os.getpid()
    assert calls == ["elsewhere"]


@pytest.mark.generated
def test_noted(call):
    context.note("Case: seven")
    call("noted")
