"""Runs the scripts of programs, and shrinks the first one that fails."""

import gc
import hashlib
import runpy
from collections.abc import Callable, Sequence
from functools import partial

from dalitf_conformance.areas.programs.script import script
from dalitf_conformance.areas.programs.space import Program
from dalitf_conformance.support.bridge import Bridge
from dalitf_harness import context

_DEPENDS_ON_EARLIER = (
    "It passes alone in a new process: it fails only now and then, or the plugin keeps state from "
    "earlier datasets. The script has the earlier programs of this check too."
)


def expect_twins_agree(bridge: Bridge, programs: Sequence[Program]) -> None:
    """Each program gives the same with the subject as with DALI alone."""
    for count, program in enumerate(programs, 1):
        if error := _error_of(bridge, program):
            raise _reduced(bridge, programs[:count], error)


def shrunk(program: Program, fails: Callable[[Program], object]) -> Program:
    """A failing program from which no single choice can be removed."""
    passing = set()
    size = len(program.choices)
    while size:
        starts = range(0, len(program.choices), size)
        for smaller in (program.without(program.choices[n : n + size]) for n in starts):
            if smaller not in passing and fails(smaller):
                program = smaller
                break
            passing.add(smaller)
        else:
            size //= 2
    return program


def _reduced(bridge: Bridge, programs: Sequence[Program], error: str) -> AssertionError:
    """The failure of the last program. Only a new process shows that a script fails by itself."""

    def alone(program: Program) -> str:
        _announce(bridge, [program])
        return bridge.in_new_process(_error_of, program)

    smallest = shrunk(programs[-1], partial(_error_of, bridge))
    confirmed = alone(smallest)
    if not confirmed and alone(programs[-1]):
        smallest = shrunk(programs[-1], alone)
        confirmed = alone(smallest)
    if confirmed:
        return AssertionError(f"{confirmed}\n{_name(smallest)}")
    _announce(bridge, programs)
    return AssertionError(f"{error}\n{_name(programs[-1])}\n{_DEPENDS_ON_EARLIER}")


def _error_of(bridge: Bridge, program: Program) -> str:
    """Runs the very text that a failure hands to the user. The error is empty if it passes."""
    text = _announce(bridge, [program])
    # DALI's conditionals need the source in a file.
    path = context.current().scratch / f"program_{hashlib.sha256(text.encode()).hexdigest()}.py"
    path.write_text(text)
    # A garbage collection inside a source could make an iterator wait for its own thread.
    gc.disable()
    try:
        runpy.run_path(str(path))
    except AssertionError as error:
        return str(error)
    except OSError:
        raise
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    finally:
        gc.collect(0)
        gc.enable()
        path.unlink()
    return ""


def _announce(bridge: Bridge, programs: Sequence[Program]) -> str:
    """Gives the harness the script that belongs to a failure, crash or hang from now on."""
    write = partial(script, module=context.current().settings.module, device=bridge.device)
    text = "\n\n".join(map(write, programs))
    context.note(_name(programs[-1]), script=text)
    return text


def _name(program: Program) -> str:
    return f"Program: {program}"
