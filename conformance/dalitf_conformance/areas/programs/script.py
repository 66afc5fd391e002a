"""Writes a program and its twin as one standalone script."""

from dataclasses import dataclass
from functools import cache
from math import prod

import jinja2

from dalitf_conformance.areas.programs.schedules import STEPS, schedule
from dalitf_conformance.areas.programs.space import Choice, Program
from dalitf_conformance.support.bridge import Device

FAILING_STEP = 5


@dataclass(frozen=True)
class Feed:
    """A reader, input or source in its place in a program. `count` is its number of items."""

    choice: Choice
    position: int
    dtype: str
    batched: bool
    count: int

    @property
    def names(self) -> list[str]:
        """Those of its nodes. The order of the names is not that of the nodes."""
        letters = "xw" if self.choice.name == "used_twice" else "x"
        return [f"{letter}{self.position * 3 % 4}" for letter in letters]

    @property
    def call(self) -> str:
        """The expression for its folder, dataset or source."""
        maker = self.choice.name if self.choice.code else "files"
        item = "batch" if self.batched else "sample"
        return f"{maker}(partial({item}, k + {self.position}), {self.count})"


def script(program: Program, module: str, device: Device) -> str:
    """`module` is the name under which the subject is imported."""
    feeds = _feeds(program)
    return _template().render(
        program=program,
        one=program.one,
        has=program.has,
        feeds=feeds,
        inputs=[feed for feed in feeds if "input" in feed.choice.has],
        sources=[feed for feed in feeds if "source" in feed.choice.has],
        readers=[feed for feed in feeds if "reader" in feed.choice.has],
        actions=schedule(program),
        module=module,
        device=device,
        shape=_declared_shape(program),
        steps=STEPS,
        most_batches=STEPS * prod(step.size or 1 for step in program.all("step")),
        failing_step=FAILING_STEP,
        earliest_error=max(0, FAILING_STEP - program.one("executor").size - 1),
    )


def _feeds(program: Program) -> list[Feed]:
    choices = program.all("feed") + program.all("failure") or [program.one("feed")]
    mode, size = program.one("mode").name, program.one("batch_size").size
    fed = [choice for choice in choices if "fed" in choice.has]
    feeds = []
    for position, choice in enumerate(choices):
        batched = choice in {"samples": [], "mixed": fed[::2]}.get(mode, fed)
        if choice.dimension == "failure":
            count = FAILING_STEP * (1 if batched else size)
        elif choice not in fed:
            count = 7
        else:
            batches = program.one("length").size
            if program.has("failure") and program.one("step").code:
                # The step reads on after the error. At an end, it would meet `drained-queue-hangs`.
                batches = 3 * FAILING_STEP
            elif not program.one("cycle").code:
                batches += 2 * ((position + program.seed) % len(choices))  # Any may end first.
            elif "can_cycle" not in choice.has:
                batches = STEPS  # It must not end before the others have cycled.
            # Some samples are left over that fill no batch.
            count = batches if batched else batches * size + size - 1
        dtype = program.one("types").code.split()[position]
        feeds.append(Feed(choice, position, dtype, batched, count))
    return feeds


def _declared_shape(program: Program) -> list[str]:
    extents = program.one("sample").arguments.split()
    return {
        "absent": [],
        "partial": ["None", *extents],
        "full": ["None" if program.has("short") else "batch_size", *extents],
    }[program.one("shapes").name]


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template("script.py.jinja")
