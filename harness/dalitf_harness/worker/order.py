"""Orders the checks so that all workers finish at about the same time."""

from collections.abc import Mapping

import pytest

from dalitf_harness.worker.items import DEFAULT_TIME_LIMIT, shuffle_key, time_limit_of
from dalitf_reports.model.catalogue import Check

_WORKERS_ON_A_BUSY_GPU = 4


def run_order(checks: Mapping[pytest.Item, Check], workers: int) -> list[pytest.Item]:
    """pytest-xdist's `worksteal` gives each worker one stretch of this list, the shortest first.

    Each stretch starts with slow checks, so that only quick ones are left at the end. The checks
    that need the host's memory are in one stretch, so that no worker waits for another. Those that
    keep the GPU busy are in a few others, because a GPU serves its processes in turn.
    """

    def priority(item: pytest.Item) -> tuple[bool, bool, bytes]:
        needs = checks[item].scope.needs
        is_slow = time_limit_of(item) > DEFAULT_TIME_LIMIT or item.get_closest_marker("generated")
        return "memory" not in needs, not (is_slow or needs), shuffle_key(checks[item].id)

    stretches: list[list[pytest.Item]] = [[] for _ in range(workers)]
    for item in sorted(checks, key=priority):
        allowed = stretches
        if "memory" in checks[item].scope.needs:
            allowed = stretches[:1]
        elif item.get_closest_marker("busy_gpu"):
            allowed = stretches[-_WORKERS_ON_A_BUSY_GPU:]
        min(allowed, key=len).append(item)
    return [item for stretch in sorted(stretches, key=len) for item in stretch]
