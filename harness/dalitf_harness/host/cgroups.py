"""Reads the limits of this process's control groups, in version 1 and version 2."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def cpu_limit() -> float:
    """In cores. Like the other limits, it is infinite if there is none."""
    limits = [math.inf]
    for folder in _folders("cpu"):
        found = _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(found) == 2 and found[0] > 0:
            limits.append(found[0] / found[1])
    return min(limits)


def free_memory() -> float:
    """In bytes. Cached files count as free, because the kernel drops them when it needs to."""
    limits = [math.inf]
    for folder in _folders("memory"):
        limit = _numbers(folder, "memory.max", "memory.limit_in_bytes")
        used = _numbers(folder, "memory.current", "memory.usage_in_bytes")
        if limit and used:
            limits.append(limit[0] - used[0] + _cached_bytes(folder))
    return min(limits)


def free_threads() -> float:
    counts = (_numbers(folder, "pids.max", "pids.current") for folder in _folders("pids"))
    return min((found[0] - found[1] for found in counts if len(found) == 2), default=math.inf)


def _folders(controller: str) -> Iterator[Path]:
    """The group and its ancestors. In a container, only some of these folders exist."""
    for line in _text(MEMBERSHIP).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root = ROOT / controller if controllers else ROOT
            path = Path(group.lstrip("/"))
            yield from (root / each for each in (path, *path.parents))


def _numbers(folder: Path, *names: str) -> list[float]:
    """The values of those of the files that exist."""
    words = (word for name in names for word in _text(folder / name).split())
    return [math.inf if word == "max" else float(word) for word in words]


def _cached_bytes(folder: Path) -> int:
    stat = dict(line.split() for line in _text(folder / "memory.stat").splitlines())
    names = ("active_file", "inactive_file")
    return sum(int(stat.get(f"total_{name}", stat.get(name, 0))) for name in names)


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="surrogateescape")
    return ""
