"""The commands of `doctor`, for installations that exist only as package metadata."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.version import Version

from dalitf_harness.config.settings import Settings
from dalitf_harness.diagnosis import remedies
from dalitf_harness.diagnosis.packages import missing_packages
from dalitf_harness.diagnosis.published_builds import builds_in, published_builds
from dalitf_harness.doctor import cuda_advice
from dalitf_harness.doctor.diagnose import _import_failure
from dalitf_harness.host import cuda_libraries, packages
from dalitf_harness.isolation.messages import JobResult
from dalitf_matrix.table.reading import read_table
from dalitf_reports.storage.inputs import read_inputs

PUBLISHED = Path(__file__).parents[2] / "reports/published"


@pytest.fixture(scope="module")
def runs():
    return read_inputs([PUBLISHED]).runs


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Replaces all installed packages by the given pins."""

    def register(*pins):
        site = tmp_path / str(len(list(tmp_path.iterdir())))
        for name, version in (pin.split("==") for pin in (*pins, "pip==25", "wheel==1")):
            record = site / f"{name.replace('-', '_')}-{version}.dist-info"
            record.mkdir(parents=True)
            (record / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        monkeypatch.setattr(sys, "path", [str(site)])
        packages._all_distributions.cache_clear()
        return site

    yield register
    packages._all_distributions.cache_clear()


def plugin_pin(commands):
    return re.fullmatch(r".* nvidia-dali-tf-plugin-(\S+)==(\S+)", commands[-1]).groups()


def test_the_shipped_builds_are_those_of_the_published_results(runs):
    command = "python -m dalitf_harness.diagnosis.published_builds reports/published"
    assert published_builds() == builds_in(runs), f"out of date: run {command}"


def test_every_published_cell_gets_a_plugin_that_builds(runs, install):
    cells = [(r.environment, r.problem) for r in runs if r.environment.plugin.name == "nvidia"]
    builds = {(cell.tensorflow, cell.dali) for cell, problem in cells if not problem}
    assert len(builds) < len({(cell.tensorflow, cell.dali) for cell, _ in cells})
    for cell, problem in cells:
        install(f"tensorflow=={cell.tensorflow}", f"nvidia-dali-cuda120=={cell.dali}")
        commands = remedies.build_plugin()
        dali = plugin_pin(commands)[1]
        assert (cell.tensorflow, dali) in builds
        assert (dali != cell.dali) == bool(problem)
        assert commands[0].endswith(f" nvidia-dali-cuda120=={dali}") == bool(problem)


@pytest.mark.parametrize(
    ("tensorflow", "dali", "plugin", "words"),
    [
        ("2.12.1", "cuda130==2.4.0", "cuda120==1.35.0", "needs a driver for CUDA 12"),
        ("2.17.0", "cuda110==1.30.0", "cuda120==2.4.0", "is not expected to build"),
        ("2.17.1", "cuda120==1.42.0", "cuda120==2.4.0", "may not build"),
        ("2.15.1", "cuda120==1.25.0", "cuda120==2.4.0", "PyPI lacks"),
        ("2.14.1", "cuda110==1.50.0", "cuda110==1.50.0", "was not tested"),
        ("2.20.0", "cuda130==2.1.0", "cuda130==2.1.0", "was not tested"),
        ("2.20.0", "cuda120==2.4.0+acme", "cuda120==2.4.0", ""),
        ("2.99.0.dev20300101", "cuda120==1.35.0", "cuda120==2.4.0", "most likely"),
    ],
)
def test_versions_outside_the_published_cells(install, tensorflow, dali, plugin, words):
    install(f"tensorflow=={tensorflow}", f"nvidia-dali-{dali}")
    commands = remedies.build_plugin()
    assert "==".join(plugin_pin(commands)) == plugin
    assert words in remedies.build_advice()
    flavour = dali.partition("==")[0]
    assert commands[0].endswith(f"--yes nvidia-dali-{flavour}") == (flavour not in plugin)


def test_a_missing_dali_is_one_that_fits_tensorflow(install, monkeypatch):
    install("tensorflow==2.12.1")
    monkeypatch.setattr("dalitf_harness.diagnosis.packages.module_folder", lambda name: None)
    commands = [line for finding in missing_packages(Settings()) for line in finding.commands]
    assert commands[-1].endswith(" nvidia-dali-cuda120==1.35.0")


def test_a_vendors_package_is_not_asked_of_pypi():
    assert remedies.reinstall(packages.Package("tensorflow", "2.15.0+nv24.1")) == []


def test_cuda_headers_are_downloaded_only_if_none_are_there(install, monkeypatch):
    site = install("tensorflow-cpu==2.18.1", "nvidia-dali-cuda120==2.4.0")
    monkeypatch.setattr(remedies, "module_folder", lambda name: site / name)
    monkeypatch.setenv("CUDA_HOME", str(site / "cuda"))
    assert "nvidia-cuda-runtime==" in remedies.build_plugin()[-1]
    assert "CUDA's headers" in remedies.build_advice()
    (site / "cuda/include/crt").mkdir(parents=True)
    for name in ("cuda_runtime_api.h", "crt/host_defines.h"):
        (site / "cuda/include" / name).touch()
    assert f"CUDA_HOME={shlex.quote(str(site / 'cuda'))} " in remedies.build_plugin()[-1]


def test_the_advised_upgrade_is_the_oldest_gpu_cell():
    oldest = min(Version(cell.tensorflow) for cell in read_table() if cell.device == "gpu")
    assert oldest == cuda_advice._OLDEST_FOR_GPU


@pytest.fixture
def advise(monkeypatch, tmp_path):
    monkeypatch.setattr(cuda_advice, "module_folder", lambda name: tmp_path / "a site" / name)
    return cuda_advice.advice_for_tensorflow


@pytest.mark.parametrize(
    ("package", "endings"),
    [
        ("tensorflow==2.20.0", ["'tensorflow[and-cuda]==2.20.0'"]),
        ("tf-nightly==2.23.0.dev20270101", ["'tf-nightly[and-cuda]==2.23.0.dev20270101'"]),
        ("tensorflow-cpu==2.18.1", ["tensorflow-cpu", "'tensorflow[and-cuda]==2.18.1'"]),
        ("tensorflow==2.13.1", ["'tensorflow[and-cuda]==2.15.1'"]),
        ("tensorflow==2.17.0+nv25.2", []),
    ],
)
def test_cuda_for_tensorflow(advise, install, package, endings):
    install(package)
    commands = advise(["libcudart.so.12"], is_cuda_build=True)[1]
    assert [command.split()[-1] for command in commands] == endings


def test_a_cuda_library_that_tensorflow_overlooks_opens_after_the_command(advise, tmp_path):
    folder = tmp_path / "a site/nvidia/cusolver/lib"
    folder.mkdir(parents=True)
    name = "libcusolver.so.99"
    subprocess.run(["gcc", "-shared", "-xc", os.devnull, "-o", folder / name], check=True)
    [command] = advise([name], is_cuda_build=True)[1]
    opens = f"{shlex.quote(sys.executable)} -c 'import ctypes; ctypes.CDLL(\"{name}\")'"
    assert subprocess.run(["sh", "-c", opens], capture_output=True).returncode == 1
    subprocess.run(["sh", "-c", f"{command}; {opens}"], check=True)


@pytest.mark.parametrize(
    ("cuda", "names"),
    [
        ("11.8", "cudart.so.11.0 cublas.so.11 cufft.so.10 cusolver.so.11 cusparse.so.11"),
        ("12.5.1", "cudart.so.12 cublas.so.12 cufft.so.11 cusolver.so.11 cusparse.so.12"),
        ("13.0", "cudart.so.13 cublas.so.13 cufft.so.12 cusolver.so.12 cusparse.so.12"),
    ],
)
def test_the_names_of_cudas_libraries(monkeypatch, cuda, names):
    monkeypatch.setattr(cuda_libraries, "_opens", lambda name: False)
    missing = cuda_libraries.unopened_libraries({"cuda_version": cuda, "cudnn_version": "8"})
    assert {f"lib{name}" for name in [*names.split(), "cudnn.so.8"]} <= set(missing)


@pytest.mark.parametrize(
    ("dali", "driver", "plugin"),
    [("cuda130==2.4.0", 12, ("cuda120", "2.4.0")), ("cuda120==2.4.0", 11, None)],
)
def test_a_dali_that_is_too_new_for_the_driver(install, dali, driver, plugin):
    install("tensorflow==2.20.0", f"nvidia-dali-{dali}", f"nvidia-dali-tf-plugin-{dali}")
    commands = cuda_advice.advice_for_dali(driver, Settings())[1]
    assert (plugin_pin(commands) if commands else None) == plugin
    if commands:
        assert commands[0].endswith("nvidia-dali-cuda130 nvidia-dali-tf-plugin-cuda130")
        assert commands[1].endswith("install nvidia-dali-cuda120==2.4.0")


def test_a_numpy_that_tensorflow_cannot_import_is_replaced():
    message = "'builtin_function_or_method' object has no attribute '_tf_api_names'"
    finding = _import_failure("TensorFlow", packages.TENSORFLOW, JobResult("failed", message))
    assert finding.commands[0].endswith(" 'numpy<2.6'")
