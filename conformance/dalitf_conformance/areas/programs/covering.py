"""Few programs in which every choice meets every choice of each other dimension."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from random import Random

from dalitf_conformance.areas.programs.space import Choice, Program, dimensions

Pair = frozenset[Choice]


@dataclass(frozen=True, eq=False)
class Family:
    """A part of the space of programs.

    `names` has the dimensions and their choices, separated by spaces, or `*` for all. A program has
    one choice of a dimension, or up to the number in `several`. It always has the dimensions in
    `required`. Choices of one dimension are paired with each other only in the dimension `feed`,
    and only if `mixtures` is set.
    """

    names: Mapping[str, str]
    required: tuple[str, ...] = ()
    several: Mapping[str, int] = field(default_factory=dict)
    mixtures: bool = False

    def names_of(self, dimension: str) -> list[str]:
        names = self.names[dimension]
        return list(dimensions()[dimension]) if names == "*" else names.split()

    @property
    def choices(self) -> list[Choice]:
        return [dimensions()[key][name] for key in self.names for name in self.names_of(key)]

    def is_pair(self, a: Choice, b: Choice) -> bool:
        return a.dimension != b.dimension or (self.mixtures and a.dimension == "feed" and a != b)

    def pairs(self, choices: Sequence[Choice], among: Sequence[Choice] | None = None) -> set[Pair]:
        """The pairs in `choices`, or only those that have one of `among`."""
        firsts = choices if among is None else among
        return {frozenset((a, b)) for a in firsts for b in choices if self.is_pair(a, b)}


def programs(family: Family, seed: int, depth: float) -> list[Program]:
    """One set that covers all pairs, and another one for each unit of depth above 1."""
    random = Random(seed)
    found = _covering_set(family, random)
    wanted = round(len(found) * max(depth, 1))
    while len(found) < wanted:
        found += _covering_set(family, random)
    return found[:wanted]


def _covering_set(family: Family, random: Random) -> list[Program]:
    builder = _Builder(family, random)
    found = []
    while open_choices := [choice for choice in builder.choices if builder.unmet[choice]]:
        first = max(open_choices, key=lambda choice: len(builder.unmet[choice]))
        second = max(builder.unmet[first], key=lambda choice: len(builder.unmet[choice]))
        found.append(builder.program_with(first, second))
    return _pruned(family, found)


def _pruned(family: Family, found: list[Program]) -> list[Program]:
    """Without each choice whose pairs all occur in other programs too."""
    counts = Counter(pair for program in found for pair in family.pairs(program.choices))
    kept = []
    for program in found:
        for choice in sorted(program.choices, key=lambda choice: -choice.cost):
            smaller = program.without([choice])
            gone = [each for each in program.choices if each not in smaller.choices]
            lost = family.pairs(program.choices, gone)
            if all(map(smaller.has, family.required)) and all(counts[pair] > 1 for pair in lost):
                counts.subtract(lost)
                program = smaller
        kept.append(program)
    return [program for program in kept if program.choices]


class _Builder:
    """Builds programs greedily. `unmet` has, for each choice, those that it has yet to meet."""

    def __init__(self, family: Family, random: Random) -> None:
        self._family, self._random = family, random
        self.choices = random.sample(family.choices, len(family.choices))
        # Dictionaries, because the order of a set differs between processes.
        self.unmet: dict[Choice, dict[Choice, None]] = {choice: {} for choice in self.choices}
        for a, b in combinations(self.choices, 2):
            if family.is_pair(a, b) and self._extended([], [a, b]):
                self.unmet[a][b] = self.unmet[b][a] = None

    def program_with(self, first: Choice, second: Choice) -> Program:
        chosen = self._extended([], [first, second])
        assert chosen
        while more := self._best_extension(chosen):
            chosen = more
        for a, b in combinations(chosen, 2):
            self.unmet[a].pop(b, None)
            self.unmet[b].pop(a, None)
        self._random.shuffle(chosen)
        chosen.sort(key=lambda choice: list(self._family.names).index(choice.dimension))
        return Program(tuple(chosen), self._random.randrange(1, 1000))

    def _best_extension(self, chosen: list[Choice]) -> list[Choice] | None:
        """With the choice that meets most new partners for its cost."""
        missing = set(self._family.required) - {choice.dimension for choice in chosen}
        ranked = []
        for choice in self.choices:
            gain = len(self.unmet[choice].keys() & chosen)
            if choice not in chosen and (gain >= choice.cost or choice.dimension in missing):
                ranked.append((gain / choice.cost, len(self.unmet[choice]), choice))
        ranked.sort(key=lambda entry: entry[:2], reverse=True)
        return next(filter(None, (self._extended(chosen, [entry[2]]) for entry in ranked)), None)

    def _extended(self, chosen: list[Choice], added: Sequence[Choice]) -> list[Choice] | None:
        """With `added` and with choices that meet their needs, or None if that cannot be."""
        result = list(chosen)
        for choice in added:
            rivals = sum(other.dimension == choice.dimension for other in result)
            if rivals >= self._family.several.get(choice.dimension, 1):
                return None
            if any(choice.excludes(other) for other in result):
                return None
            result.append(choice)
        tags = {tag for choice in result for tag in choice.has}
        need = next((tag for choice in result for tag in choice.needs if tag not in tags), None)
        if need is None:
            return result
        providers = [choice for choice in self.choices if need in choice.has]
        providers.sort(key=lambda choice: -len(self.unmet[choice].keys() & result))
        return next(filter(None, (self._extended(result, [choice]) for choice in providers)), None)
