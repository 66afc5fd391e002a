import pytest


@pytest.mark.requirement("TYPE-001")
@pytest.mark.time_limit(0.5)
@pytest.mark.parametrize("number", range(20))
def test_call(call, number):
    call(str(number))


@pytest.mark.requirement("TYPE-002")
def test_should(call):
    call("should")


@pytest.mark.requirement("TYPE-003")
def test_future(call):
    call("future")
