"""Evaluation modes, contexts, threads and random state, without the subject.

An operator raises an error on shapes that do not match. The checks use that to see when it runs.
"""

import os
from functools import partial
from typing import Any

import numpy as np
import pytest

from dalitf_conformance.areas.dynamic.contents import (
    expect_samples,
    expect_tensor,
    in_new_thread,
    values,
)
from dalitf_conformance.areas.dynamic.operators import added, uniform
from dalitf_conformance.support.arrays import noise
from dalitf_conformance.support.expect import expect_equal, refused
from dalitf_conformance.support.marks import fresh_process, requirement


def mismatched(ndd: Any) -> list[Any]:
    return [ndd.tensor(np.zeros(length, "int32")).evaluate() for length in (2, 3)]


@requirement("DYN-015")
def test_every_mode_gives_the_same_values(ndd: Any, device: str) -> None:
    array = noise("int16", (3, 2)).astype("int32")
    expect_equal(ndd.EvalMode.default, ndd.EvalMode.eager, "the default mode")
    for mode in ("deferred", "eager", "sync_cpu", "sync_full"):
        with ndd.EvalMode[mode]:
            tensor, batch = ndd.tensor(array, device=device), ndd.batch(array, device=device)
            tensor, batch = added(tensor, tensor), added(batch, batch)
            for result in (tensor, batch):
                expect_equal(result.device.device_type, device, f"{mode}: device")
                assert result.evaluate() is result, f"{mode}: evaluate() returned another object"
            expect_tensor(tensor.evaluate(), 2 * array, mode)
            expect_samples(batch.evaluate(), 2 * array, mode)


@requirement("DYN-016")
def test_when_each_mode_runs_an_operator(ndd: Any) -> None:
    def observe(mode: str) -> None:
        operands = mismatched(ndd)
        with ndd.EvalMode[mode]:
            pending = added(*operands) if mode == "deferred" else None
            with refused(f"{mode}: shapes that do not match"):
                result = added(*operands) if pending is None else pending
                if not mode.startswith("sync"):
                    result.evaluate()

    for mode in ("deferred", "eager", "sync_cpu", "sync_full"):
        in_new_thread(partial(observe, mode))


@requirement("DYN-017")
def test_contexts_nest_in_each_thread(ndd: Any) -> None:
    contexts = ndd.EvalContext
    default, outer, inner = contexts.default(), contexts(), contexts()
    seen = [contexts.current()]
    with outer:
        with inner:
            seen += [contexts.current(), contexts.default()]
            elsewhere = in_new_thread(contexts.current)
        seen.append(contexts.current())
    seen.append(contexts.current())
    expect_equal(seen, [default, inner, default, outer, default], "the contexts, in turn")
    assert elsewhere not in seen, "another thread got a context of this one"


@requirement("DYN-017")
@fresh_process
def test_evaluate_all(ndd: Any) -> None:
    """DALI 2.4 fails this. Its own process keeps the failure from ending a reused one."""
    operands = mismatched(ndd)
    with ndd.EvalMode.deferred:
        pending = added(*operands)
        with refused("evaluate_all(), with an operator pending on shapes that do not match"):
            ndd.EvalContext.current().evaluate_all()
    del pending


@requirement("DYN-018")
def test_number_of_threads(ndd: Any) -> None:
    default = int(os.environ.get("DALI_NUM_THREADS") or len(os.sched_getaffinity(0)))
    following, own = ndd.EvalContext(), ndd.EvalContext(num_threads=2)
    try:
        for setting, expected in ((3, 3), (None, default)):
            ndd.set_num_threads(setting)
            found = ndd.get_num_threads(), following.num_threads, own.num_threads
            expect_equal(found, (expected, expected, 2), f"after set_num_threads({setting})")
        for count in (0, -1, 1.5, 100 * (os.cpu_count() or 1) + 1):
            with refused(f"set_num_threads({count})"):
                ndd.set_num_threads(count)
    finally:
        ndd.set_num_threads(None)


@requirement("DYN-018")
@fresh_process
def test_number_of_threads_from_the_environment(ndd: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("DALI_NUM_THREADS", "7")
    expect_equal(ndd.get_num_threads(), 7, "with DALI_NUM_THREADS=7")
    ndd.set_num_threads(3)
    expect_equal(ndd.get_num_threads(), 3, "after set_num_threads(3)")


@requirement("DYN-019")
def test_seed_fixes_random_values(ndd: Any, device: str) -> None:
    def draws(rng: Any) -> list[bytes]:
        return [values(uniform(ndd, rng, device)).tobytes() for _ in range(2)]

    first, again, *others = (draws(ndd.random.RNG(seed=s)) for s in (7, 7, 8, None, None))
    assert first == again, "one seed gave two sequences"
    distinct = {draw for sequence in (first, *others) for draw in sequence}
    expect_equal(len(distinct), 8, "distinct values among two draws each of four generators")


@requirement("DYN-020")
def test_clone_continues_independently(ndd: Any) -> None:
    rng = ndd.random.RNG(seed=1234)
    rng()
    clone = rng.clone()
    expected = [rng() for _ in range(10)]
    expect_equal([clone() for _ in range(10)], expected, "the clone's numbers")
