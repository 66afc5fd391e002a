"""The order of imports. Every other check has TensorFlow first, then DALI, then the plugin."""

from pathlib import Path

from dalitf_conformance.areas.loader import programs
from dalitf_conformance.areas.loader.layout import CURRENT, lay_out
from dalitf_conformance.support.interpreter import run_in_new_interpreter
from dalitf_conformance.support.marks import requirement, time_limit
from dalitf_harness import context


def expect_clean_run(program: str, argument: str) -> None:
    ended = run_in_new_interpreter(programs, program, argument)
    output = (ended.stdout[-500:] + ended.stderr[-1500:]).decode(errors="replace")
    assert ended.returncode == 0, f"exit status: expected 0, got {ended.returncode}\n{output}"
    assert b"batch: [[42, 42]]" in ended.stdout, f"expected the batch [[42, 42]], got\n{output}"


@requirement("LOAD-007")
@time_limit(120)
def test_plugin_before_tensorflow_and_dali() -> None:
    expect_clean_run("plugin_first", context.current().settings.module)


@requirement("LOAD-007")
@time_limit(120)
def test_loader_before_dali(folder: Path) -> None:
    expect_clean_run("loader_before_dali", str(lay_out(folder, [CURRENT])))
