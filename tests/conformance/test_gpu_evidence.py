"""How the driver's figures for several GPUs become a result. No real run has had several GPUs."""

import pytest

from dalitf_conformance.areas.placement import driver, gpu_evidence
from dalitf_harness.isolation.child_main import SiblingEnded

PIPELINE = 512 << 20
TRANSFER_BUFFER = 64 << 20


@pytest.fixture
def memory(monkeypatch):
    """The bytes that a stand-in for the driver reports for each of four GPUs."""
    mapped = [100 << 20] * 4
    monkeypatch.setattr(driver, "device_bytes", mapped.__getitem__)
    return mapped


def dali_alone_takes(monkeypatch, memory, size):
    def run(gpu):
        memory[gpu] += size

    monkeypatch.setattr(gpu_evidence, "_run_dali_alone", run)


def run_on(memory, *, asked, actual):
    with gpu_evidence.running_on(*asked):
        for gpu in asked:
            memory[gpu] += TRANSFER_BUFFER
        for gpu in actual:
            memory[gpu] += PIPELINE


@pytest.mark.parametrize("asked", [[2], [0, 1, 2, 3]])
def test_pipelines_that_all_run_on_gpu_0_fail(monkeypatch, memory, asked):
    dali_alone_takes(monkeypatch, memory, PIPELINE)
    run_on(memory, asked=asked, actual=asked)
    with pytest.raises(AssertionError, match=r"did not run on GPU [12]: .* shows 64 MiB more"):
        run_on(memory, asked=asked, actual=[0] * len(asked))


def test_a_driver_that_shows_nothing_does_not_fail_the_plugin(monkeypatch, memory):
    dali_alone_takes(monkeypatch, memory, 0)
    with pytest.raises(SiblingEnded) as ended:
        run_on(memory, asked=[1], actual=[])
    assert ended.value.outcome.status == "not_run"


@pytest.mark.parametrize(("range_gib", "block_mib"), [(1, 2), (128, 32), (128, 578)])
@pytest.mark.parametrize("first_page", [0, 5, 15])
def test_mapped_pages_are_counted_exactly(range_gib, block_mib, first_page):
    page = 2 << 20
    block = range(first_page * page, first_page * page + (block_mib << 20))
    assert (
        driver._count_pages(range(0, range_gib << 30, page), block.__contains__) == block_mib // 2
    )
