"""Reads and validates the suite's `faults.toml` files."""

import ast
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from dalitf_reports.model.fault_states import waiver_of
from dalitf_reports.model.known_faults import CONDITIONS, Example, KnownFault
from dalitf_reports.storage.strict import convert_strictly
from dalitf_reports.storage.waiver_files import waiver_error


class _Definition(NamedTuple):
    text: str
    defines: set[str]
    uses: set[str]


def read_faults(path: Path, preamble: str) -> list[KnownFault]:
    """Each fault gets the part of `preamble` that its examples use."""
    faults = []
    for name, fields in msgspec.toml.decode(path.read_bytes()).items():
        try:
            fault = convert_strictly({"id": name, **fields}, KnownFault)
        except msgspec.ValidationError as error:
            raise ValueError(f"{path}: fault {name!r}: {error}") from None
        if problem := _fault_error(fault):
            raise ValueError(f"{path}: fault {name!r} {problem}")
        examples = [each for each in (fault.reproduction, fault.workaround_example) if each]
        faults.append(replace(fault, preamble=_used_part(preamble, examples)))
    return faults


def _fault_error(fault: KnownFault) -> str | None:
    needed = ["expected", "affects", "conditions", "workaround"]
    # The tests cannot run an example on a release that they do not install.
    needed += ["checks"] if fault.fixed_in else ["reproduction", "workaround_example"]
    if missing := [field for field in needed if not getattr(fault, field)]:
        return f"needs {', '.join(missing)}"
    if unknown := set(fault.conditions) - set(CONDITIONS):
        return f"has unknown conditions: {', '.join(sorted(unknown))}"
    if fault.harm == "unclassified":
        return "needs a harm"
    if fault.ways and (fault.fixed_in or fault.component != "plugin"):
        return "has `ways`, but only the faults of the current plugin are waived"
    return waiver_error(waiver_of(fault)) if fault.ways else None


def _used_part(preamble: str, examples: list[Example]) -> str:
    wanted = {name for example in examples for name in _names(ast.parse(example.code), ast.Load)}
    kept: list[str] = []
    for definition in reversed(_definitions(preamble)):
        if definition.defines & wanted:
            kept.insert(0, definition.text)
            wanted |= definition.uses
    return "\n".join(kept).strip()


@cache
def _definitions(preamble: str) -> list[_Definition]:
    """The top-level statements, each with the blank lines before it."""
    lines, start, found = preamble.splitlines(), 0, []
    for node in ast.parse(preamble).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            defines = {alias.asname or alias.name for alias in node.names}
        else:
            defines = {node.name} if isinstance(node, ast.FunctionDef) else _names(node, ast.Store)
        text = "\n".join(lines[start : node.end_lineno])
        found.append(_Definition(text, defines, _names(node, ast.Load)))
        start = node.end_lineno or start
    return found


def _names(tree: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, use)}
