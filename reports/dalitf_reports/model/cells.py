"""The position of a run in the version grid, and its name."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from dalitf_reports.model.catalogue import Tier, release
from dalitf_reports.model.results import NAME_LIMIT, Environment, Run
from dalitf_reports.text import first_line

_USUAL = ("", "tensorflow", "nvidia-dali-cuda120", "3.11")


class GridCell(NamedTuple):
    """TensorFlow is named by its minor version, so a patch release stays in its cell."""

    subject: str
    tier: Tier
    dali: str
    tensorflow: str

    def __str__(self) -> str:
        return f"{self.subject}, TensorFlow {self.tensorflow}, DALI {self.dali}, {self.tier}"


def build_name(environment: Environment) -> str:
    """The vendor's label or the plugin's name, and each part of the stack that is unusual."""
    plugin = environment.plugin
    remarks = []
    if not plugin.label and plugin.directory:
        remarks.append("plugin-dir")
    elif not plugin.label and plugin.source and plugin.source.name:
        remarks.append("own package")
    packages = (environment.tensorflow_distribution, environment.dali_distribution)
    remarks += [name.removeprefix("nvidia-dali-") for name in packages if name not in _USUAL]
    if (python := _minor(environment.python)) not in _USUAL:
        remarks.append(f"Python {python}")
    name = first_line(plugin.label or plugin.name, NAME_LIMIT)
    return f"{name} ({first_line(', '.join(remarks))})" if remarks else name


def cell_of(run: Run) -> GridCell:
    return grid_cell(run.environment, run.tier)


def grid_cell(environment: Environment, tier: Tier) -> GridCell:
    return GridCell(
        subject=build_name(environment),
        tier=tier,
        dali=release(environment.dali) if environment.dali else "unknown",
        tensorflow=_minor(environment.tensorflow) or "unknown",
    )


def _minor(version: str) -> str:
    return version and ".".join(release(version).split(".")[:2])


def labels(runs: Sequence[Run]) -> list[str]:
    """A unique name for each run."""
    seen: Counter[str] = Counter()
    names = []
    for run in runs:
        name = str(cell_of(run)) + (f", shard {first_line(run.shard, 20)}" if run.shard else "")
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}, run {seen[name]}")
    return names


def slugs(runs: Sequence[Run]) -> list[str]:
    """A unique name for each run that is safe in file names and links."""
    taken: dict[str, None] = {}
    for run in runs:
        cell = cell_of(run)
        words = f"{cell.subject}-tf{cell.tensorflow}-dali{cell.dali}-{cell.tier}".lower()
        slug = stem = re.sub(r"[^a-z0-9.]+", "-", words).strip("-.")
        number = 1
        while slug in taken:
            number += 1
            slug = f"{stem}-{number}"
        taken[slug] = None
    return list(taken)


def version_order(version: str) -> tuple[tuple[int, str], ...]:
    """Sorts 2.9 before 2.10, and `unknown` last."""
    return tuple((len(part), part) for part in version.split("."))
