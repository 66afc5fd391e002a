"""The checks' operator calls. DALI parses every file that makes one, so this one stays short."""

from typing import Any


def added(first: Any, second: Any) -> Any:
    return first + second


def uniform(ndd: Any, rng: Any, device: str) -> Any:
    return ndd.random.uniform(range=(-1, 1), shape=[64], rng=rng, device=device)
