"""Where a run stands in the version grid, and what it is called."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from dalitf_reports.catalogue import Tier, release
from dalitf_reports.model import Run
from dalitf_reports.text import headline


class Cell(NamedTuple):
    """TensorFlow is named by its minor version, so a patch release stays in its cell."""

    subject: str
    tier: Tier
    dali: str
    tensorflow: str

    def __str__(self) -> str:
        return f"{self.subject}, TensorFlow {self.tensorflow}, DALI {self.dali}, {self.tier}"


def cell_of(run: Run) -> Cell:
    environment = run.environment
    plugin = environment.plugin
    minor = ".".join(release(environment.tensorflow).split(".")[:2])
    return Cell(
        subject=headline(plugin.name, 80) + (" (plugin-dir)" if plugin.directory else ""),
        tier=run.tier,
        dali=release(environment.dali) if environment.dali else "unknown",
        tensorflow=minor if environment.tensorflow else "unknown",
    )


def labels(runs: Sequence[Run]) -> list[str]:
    """A name for each run, no two alike."""
    seen: Counter[str] = Counter()
    names = []
    for run in runs:
        name = str(cell_of(run)) + (f", shard {headline(run.shard, 20)}" if run.shard else "")
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}, run {seen[name]}")
    return names
