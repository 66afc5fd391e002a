import json
import shutil
import sys

import pytest

from harness.toy_runs import DALITF


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--only", "tpyes"], "did you mean types"),
        (["--only", ""], "is not an area"),
        (["--waivers", "bad.toml"], "bad.toml: is not a valid waiver file"),
        (["--waivers", "absent.toml"], "absent.toml: cannot be read"),
        (["--plugin", "../x.so"], "use --plugin-dir"),
        (["--plugin", "nvidia", "--plugin-dir", "."], "holds no libdali_tf*.so"),
        (["--out", "bad.toml"], "is not a folder"),
        (["--min-gpus", "2", "--device", "cpu"], "needs --device gpu"),
        (["--jobs", "0"], "above 0"),
        (["--timeout-scale", "nan"], "above 0"),
        (["--depth", "0.5"], "at least 1"),
        (["--shard", "3/2"], "from 1 to N"),
        (["--draft-waivers", "bad.toml"], "would be overwritten"),
        (["--draft-waivers", "no/such.toml"], "folder does not exist"),
    ],
)
def test_wrong_usage_exits_2_with_its_cause(toy, arguments, words):
    (toy.folder / "bad.toml").write_text("[[waiver")
    assert toy.run("", *arguments) == 2
    assert words in toy.output.splitlines()[-1]
    assert not toy.out.exists()


@pytest.mark.parametrize(("package", "name"), [("tensorflow", "TensorFlow"), ("nvidia", "DALI")])
def test_a_missing_framework_is_incomplete(toy, package, name):
    hide = f"import sys; sys.modules[{package!r}] = None; import dalitf_harness.__main__"
    assert toy.execute([sys.executable, "-c", hide, "run", "--out", "out"]) == 3
    assert toy.output.count(f"lacks {name}") == 1


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_broken_framework_is_incomplete(toy, toy_suite, jobs):
    toy.suite = shutil.copytree(toy_suite, toy.folder / "lib")
    (toy.suite / "tensorflow/__init__.py").write_text("raise OSError('no libfoo')")
    assert toy.run("", "--jobs", jobs) == 3
    assert toy.report["problem"]["message"] == "tensorflow cannot be imported: no libfoo"
    assert "`dalitf doctor`" in toy.output


def test_a_gpu_run_without_a_gpu_is_incomplete(toy, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert toy.run("", "--device", "GPU") == 3
    assert (toy.report["verdict"], toy.report["tier"]) == ("incomplete", "gpu")
    assert toy.output.count("no usable GPU") == 1


def test_the_users_pytest_configuration_is_ignored(toy, monkeypatch):
    (toy.folder / "conftest.py").write_text("raise SystemExit(9)")
    (toy.folder / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k nothing")
    monkeypatch.setenv("PYTHONOPTIMIZE", "2")
    assert (toy.run(), toy.report["verdict"]) == (0, "conformant")


@pytest.mark.parametrize("command", [[], ["run"], ["report"], ["verify"], ["matrix"], ["doctor"]])
def test_help_does_not_import_tensorflow(toy, command):
    assert toy.execute([sys.executable, "-Ximporttime", *DALITF[1:], *command, "--help"]) == 0
    assert "| tensorflow" not in toy.output.replace("|  ", "|")


def test_requirements_are_listed_with_their_checks(toy):
    assert toy.execute([*DALITF, "requirements", "types.should", "--format", "json"]) == 0
    [listed] = json.loads(toy.output)
    assert (listed["id"], listed["checks"]) == ("TYPE-002", ["types.should"])
