"""Runs a job in several threads at once."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from dalitf_conformance.support.arrays import Batch

THREADS = 4


def in_threads(job: Callable[[int], list[Batch]]) -> list[list[Batch]]:
    """The results of `job` for each thread's number. All start together."""
    barrier = Barrier(THREADS)

    def run(number: int) -> list[Batch]:
        barrier.wait()
        return job(number)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


def merged(results: list[list[Batch]]) -> list[Batch]:
    return sorted((batch for result in results for batch in result), key=lambda b: b[0].tolist())
