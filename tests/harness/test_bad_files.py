"""An impossible path, number, expression or nesting gives one line and exit code 2."""

import os

import pytest

from dalitf_harness.cli import main

LONG, HUGE = "x" * 300, "1" * 5000
TABLE = 'version = 1\n[[cells]]\ndali = "2.4.0"\n'
WAIVER = 'version = 1\n[[waiver]]\nid = "a"\nreason = "r"\nchecks = ["types.*"]\n'
NESTED = "[" * 99_999 + "]" * 99_999


def table(line, tensorflow="2.15.1"):
    return "f.toml", f'{TABLE}tensorflow = "{tensorflow}"\n{line}', "matrix list --table f.toml"


def waivers(text):
    return "f.toml", text, "run --waivers f.toml"


def expression(message):
    return waivers(f"{WAIVER}ways = [{{ status = 'failed', message = '{message}' }}]")


CASES = {
    "unknown user": table('plugin_dir = "~no-such-user/build"'),
    "long folder": table(f'plugin_dir = "{LONG}"'),
    "long package": table(f'plugin_package = "{LONG}"'),
    "NUL": table('plugin_dir = "a\\u0000b"'),
    "long version": table("", HUGE),
    "long number in a table": table(f"python = {HUGE}"),
    "nested table": table(f"python = {NESTED}"),
    "long label": table(f'label = "{LONG}"'),
    "long number": waivers(f"version = {HUGE}"),
    "nested waivers": waivers(f"version = {NESTED}"),
    "long scope": waivers(f"{WAIVER}ways = [{{status = 'crashed'}}]\nscope.dali = '>={HUGE}'"),
    "repeat count": expression("a{99999999999}"),
    "long repeat count": expression(f"a{{{HUGE}}}"),
    "nested groups": expression("(" * 2000 + ")" * 2000),
    "nested journal": ("f.jsonl", f'{{"type":"opened","x":{NESTED}}}', "report f.jsonl --out o"),
    "long results": ("f.json", f'{{"schema_version": {HUGE}}}', "report f.json --out o"),
    **{
        command.replace(LONG, "LONG"): ("f", "", command)
        for command in (
            "run --plugin-dir ~no-such-user/build",
            f"run --plugin-dir {LONG}",
            "run --depth 1e308",
            f"run --out {LONG}",
            f"run --draft-waivers {LONG}",
            f"report {LONG} --out o",
            f"diff {LONG} f",
            f"merge f --out {LONG}",
            f"bundle {LONG} --out a.zip",
            f"verify {LONG}",
            f"check {LONG}.py",
            f"matrix install tf215-cpu --envs {LONG}",
            f"matrix install tf215-cpu --suite {LONG}",
        )
    },
}


@pytest.mark.parametrize("case", CASES)
def test_it_gives_one_short_line(case, tmp_path, monkeypatch, capsys):
    name, text, command = CASES[case]
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(text)
    assert main(command.split()) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("dalitf: ")
    assert len(line) < 600


def test_a_library_folder_whose_name_is_not_utf8_is_refused(tmp_path, capsys):
    (folder := tmp_path / os.fsdecode(b"\xff")).mkdir()
    (folder / "libdali_tf_current.so").touch()
    assert main(["run", f"--plugin-dir={folder}", f"--out={tmp_path / 'out'}"]) == 2
    assert "UTF-8" in capsys.readouterr().err
