"""A program as data: a list of choices from the tables in `choices/`."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import msgspec


class Choice(msgspec.Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """One value of a dimension, from the table `[dimension.name]`.

    `code`, `arguments` and `size` go into the script. A choice `has` tags, and its dimension is
    one of them. It `forbids` some tags to the other choices of a program, and `needs` them to have
    others. A slow choice has a `cost`: it is added to a program only if it meets that many choices
    there for the first time.
    """

    dimension: str
    name: str
    code: str = ""
    arguments: str = ""
    size: int = 0
    has: frozenset[str] = frozenset()
    forbids: frozenset[str] = frozenset()
    needs: tuple[str, ...] = ()
    cost: int = 1

    def __str__(self) -> str:
        return f"{self.dimension}={self.name}"

    def excludes(self, other: "Choice") -> bool:
        return bool(self.forbids & other.has or other.forbids & self.has)


@cache
def dimensions() -> dict[str, dict[str, Choice]]:
    """The choices of each dimension. The first is the simplest."""
    tables = {}
    for file in sorted(files(__package__).joinpath("choices").iterdir(), key=str):
        tables.update(msgspec.toml.decode(file.read_bytes()))
    return {
        dimension: {
            name: msgspec.convert(
                {
                    **keys,
                    "dimension": dimension,
                    "name": name,
                    "has": [dimension, *keys.get("has", ())],
                },
                Choice,
            )
            for name, keys in table.items()
        }
        for dimension, table in tables.items()
    }


@dataclass(frozen=True)
class Program:
    """`seed` decides the pipeline's seed and the interleaving of iterators.

    A dimension without a choice has its simplest one, so a program stays valid as it shrinks.
    """

    choices: tuple[Choice, ...]
    seed: int = 1

    def __str__(self) -> str:
        return " ".join(map(str, self.choices)) or "feed=reader"

    def all(self, dimension: str) -> list[Choice]:
        return [choice for choice in self.choices if choice.dimension == dimension]

    def one(self, dimension: str) -> Choice:
        return next(iter(self.all(dimension) or dimensions()[dimension].values()))

    def has(self, tag: str) -> bool:
        return any(tag in choice.has for choice in self.choices)

    def without(self, removed: Iterable[Choice]) -> "Program":
        """Also without the choices that need the removed ones."""
        gone = set(removed)
        rest = Program(tuple(choice for choice in self.choices if choice not in gone), self.seed)
        unmet = [choice for choice in rest.choices if not all(map(rest.has, choice.needs))]
        return rest.without(unmet) if unmet else rest
