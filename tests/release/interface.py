"""Lists a release's flags and Python names, one a line. Run it to record a new release."""

import argparse
import ast
import importlib
import inspect
import sys
from pathlib import Path


def flags():
    from dalitf_harness.cli import COMMANDS

    for command in COMMANDS:
        parser = argparse.ArgumentParser()
        importlib.import_module(f"dalitf_harness.commands.{command}").configure(parser)
        yield from _flags(f"dalitf {command}", parser)


def _flags(command, parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                yield from _flags(f"{command} {name}", subparser)
        for flag in action.option_strings:
            yield f"{command} {flag}"
            yield from (f"{command} {flag} {choice}" for choice in action.choices or ())


def parameters(function):
    """Such as `a b= * c=`: the names, which of them are optional, and where keywords begin."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    words = []
    for each in found:
        if each.kind in (each.VAR_POSITIONAL, each.KEYWORD_ONLY) and "*" not in words:
            words.append("*")
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            words.append(each.name + "=" * (each.default is not each.empty))
    return words


def names(root):
    for path in sorted(root.glob("*/dalitf_*/**/*.py")):
        parts = path.relative_to(root).with_suffix("").parts[1:]
        if not parts[-1].startswith(("test_", "__main__")):
            yield from _names(".".join(parts).removesuffix(".__init__"), path)


def _names(module, path):
    yield module
    imported = importlib.import_module(module)
    for name in dict.fromkeys([*_defined(path), *vars(imported).get("__all__", ())]):
        value = getattr(imported, name)
        is_ours = getattr(value, "__module__", "").startswith("dalitf_")
        yield " ".join([f"{module}:{name}", *(parameters(value) if is_ours else ())])
        for member, method in vars(value).items() if is_ours and inspect.isclass(value) else ():
            if not member.startswith("_"):
                words = parameters(method) if inspect.isfunction(method) else ()
                yield " ".join([f"{module}:{name}.{member}", *words])


def _defined(path):
    for node in ast.parse(path.read_text()).body:
        for target in getattr(node, "targets", [getattr(node, "target", node)]):
            name = getattr(target, "name", getattr(target, "id", "_"))
            if not name.startswith("_") and len(name) > 1:
                yield name


if __name__ == "__main__":
    checkout, folder = map(Path, sys.argv[1:])
    (folder / "flags.txt").write_text("".join(f"{line}\n" for line in flags()))
    (folder / "names.txt").write_text("".join(f"{line}\n" for line in names(checkout)))
