"""What a mutant is, and the list of them all."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mutation.build_runner import Build

TESTS = str(Path(__file__).parents[1])
_KNOWN = {}


@dataclass(frozen=True, kw_only=True)
class Mutant:
    """A blind one was written without sight of the suite's requirements and checks.

    `waivers` is off only for a fault that the stock plugin has too, and which is therefore waived.
    """

    name: str
    area: str
    fault: str
    blind: bool
    device: str = "cpu"
    waivers: bool = True
    exempt = ()

    @property
    def blind_set(self):
        """Each set was written at one time, and has its own rate at first sight."""
        if not self.blind:
            return None
        return "second" if self.area.startswith("second_blind_") else "first"


@dataclass(frozen=True, kw_only=True)
class Wrapped(Mutant):
    """The stock plugin, with `advice` around one of its seams."""

    seam: Callable | None = None
    advice: Callable | None = None
    base = "nvidia"
    # The wrapping fails these with no fault in it: TensorFlow's ops crash on a damaged state,
    # TensorFlow keeps every function that it traces, and added ops change a checkpoint's keys.
    exempt = (
        "checkpoint.damaged_state",
        "robustness.no_leak_over_datasets",
        "checkpoint.written_by_nvidia",
    )

    def build(self, folder):
        return Build("mutation.subject", TESTS, {"DALITF_MUTANT": self.name}, self.waivers)


CONTROL = Wrapped(name="control", area="", fault="none: it must survive", blind=False)


def blind(seam):
    return _registrar(seam, is_blind=True)


def sighted(seam):
    return _registrar(seam, is_blind=False)


def register(mutant):
    if _KNOWN.setdefault(mutant.name, mutant) is not mutant:
        raise ValueError(f"two mutants are called {mutant.name}")


def all_mutants():
    """Imports TensorFlow, but no plugin."""
    for module in pkgutil.iter_modules([str(Path(__file__).with_name("faults"))]):
        importlib.import_module(f"mutation.faults.{module.name}")
    return dict(_KNOWN)


def _registrar(seam, is_blind):
    def decorate(advice):
        area = advice.__module__.rpartition(".")[2]
        names = {"name": advice.__name__, "area": area, "fault": advice.__doc__}
        register(Wrapped(**names, blind=is_blind, seam=seam, advice=advice))
        return advice

    return decorate
