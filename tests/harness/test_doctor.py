import json
import shlex
import subprocess
from importlib.metadata import version

import pytest

from harness.installs import Install, calling, compile_library

DALI = version("nvidia-dali-cuda120")
REBUILD = f"--no-build-isolation --no-cache-dir nvidia-dali-tf-plugin-cuda120=={DALI}"
FOR_ANOTHER_TENSORFLOW = calling("namespace tensorflow { void Gone(int); }", "tensorflow::Gone(1)")
ON_LOAD = "#include <unistd.h>\n__attribute__((constructor)) static void start() { %s; }"


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def assert_fault(result, *words):
    assert (result.code, [w for w in words if w not in result.output]) == (1, []), result.output


def test_a_working_installation_has_no_fault(install):
    result = install.dalitf("doctor", "--device=cpu")
    assert result.code == 0, result.output
    assert f"loads {install.library}" in result.output
    assert "delivers a batch" in result.output


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("nvidia*/dali_tf_plugin", ["plugin is not installed", "CUDA_HOME=$link/lib", REBUILD]),
        ("nvidia/dali", [f"{DALI} is listed as installed, but", "--force-reinstall"]),
        ("tensorflow*", ["TensorFlow is not installed"]),
    ],
)
def test_what_is_missing_is_named(install, pattern, words):
    install.remove(pattern)
    assert_fault(install.afresh("doctor"), *words)


@pytest.mark.parametrize(
    ("flavour", "release", "words"),
    [("cuda120", "1.53.0", "differ in version:"), ("cuda130", DALI, "differ in CUDA flavour:")],
)
def test_a_plugin_for_another_dali_package(install, flavour, release, words):
    install.remove("nvidia_dali_tf_plugin*.dist-info")
    install.register(f"nvidia-dali-tf-plugin-{flavour}", release)
    assert_fault(install.dalitf("doctor", "--device=cpu"), words, REBUILD)


def test_a_vendors_own_version_of_the_plugin_is_no_fault(install):
    install.remove("nvidia_dali_tf_plugin*.dist-info")
    install.register("nvidia-dali-tf-plugin-cuda120", f"{DALI}+acme")
    assert install.dalitf("doctor", "--device=cpu").code == 0


def test_one_remedy_for_two_faults_is_given_once(install):
    install.remove("nvidia_dali_tf_plugin*.dist-info")
    install.register("nvidia-dali-tf-plugin-cuda120", "1.53.0")
    install.library.write_bytes(b"")
    output = install.dalitf("doctor", "--device=cpu").output
    assert (output.count("FAULT"), output.count(REBUILD)) == (2, 1)


def test_of_several_dali_packages_the_plugins_own_is_kept(install):
    install.register("nvidia-dali-cuda130", "2.0.0")
    result = install.dalitf("doctor", "--device=cpu")
    assert_fault(
        result, "several DALI", "cuda120 nvidia-dali-cuda130", f" nvidia-dali-cuda120=={DALI}"
    )


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (FOR_ANOTHER_TENSORFLOW, ["another TensorFlow", "is tensorflow::Gone(int)"]),
        (calling('extern "C" void daliGone();', "daliGone()"), ["another DALI", "daliGone"]),
        (calling("namespace acme { void f(); }", "acme::f()"), ["not linked", "acme::f()"]),
        (
            "#define _GLIBCXX_USE_CXX11_ABI 0\n#include <string>\n"
            + calling("namespace tsl { void Log(const std::string&); }", 'tsl::Log("")'),
            ["another C++ ABI", "tsl::Log(std::string const&)", "ABI=1; the library has 0"],
        ),
        (ON_LOAD % "__builtin_abort()", [".so kills the process", "SIGABRT"]),
    ],
    ids=["tensorflow", "dali", "nobody", "abi", "abort"],
)
def test_a_library_that_does_not_load(install, code, words):
    compile_library(install.library, code)
    assert_fault(install.dalitf("doctor", "--device=cpu"), *words, REBUILD)


def test_a_library_that_hangs(install):
    compile_library(install.library, ON_LOAD % "for (;;) pause()")
    assert_fault(install.dalitf("doctor", "--device=cpu", "--timeout-scale=0.2"), ".so hangs")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: b"", "is damaged"),
        (lambda data: data[:18] + b"\x15\0" + data[20:], "for another processor"),
        (lambda data: data.replace(b"libdali.so\0", b"libgone.so\0"), "needs libgone.so"),
        (lambda data: data.replace(b"GLIBCXX_3.4\0", b"GLIBCXX_9.9\0"), "no GLIBCXX_9.9"),
    ],
)
def test_a_damaged_library(install, damage, words):
    install.library.write_bytes(damage(install.library.read_bytes()))
    assert_fault(install.dalitf("doctor", "--device=cpu"), words, REBUILD)


def test_the_printed_command_removes_a_stale_library(install):
    install.library.rename(install.plugin / "libdali_tf_good.so")
    install.remove("nvidia_dali_tf_plugin*.dist-info")
    compile_library(install.plugin / "libdali_tf_current.so", FOR_ANOTHER_TENSORFLOW)
    result = install.dalitf("doctor", "--device=cpu")
    assert_fault(result, "libdali_tf_current.so was skipped", "tensorflow::Gone(int)")
    subprocess.run(shlex.split(result.output.partition("$ ")[2].splitlines()[0]), check=True)
    assert install.dalitf("doctor", "--device=cpu").code == 0


def test_a_tensorflow_that_kills_the_process(install):
    install.remove("tensorflow")
    (install.site / "tensorflow.py").write_text("import signal; signal.raise_signal(signal.SIGILL)")
    assert_fault(install.afresh("doctor"), "TensorFlow cannot be imported", "SIGILL", "AVX")


def test_a_gpu_that_is_hidden_or_absent(install):
    assert_fault(install.dalitf("doctor", "--device=gpu"), "no usable GPU", "batch on the CPU")


def test_a_plugin_module_that_is_missing_is_told_from_a_missing_dependency(install, tmp_path):
    (tmp_path / "acme.py").write_text("import acme_runtime")
    assert_fault(install.dalitf("doctor", "--plugin=acme"), "acme cannot be imported")
    assert_fault(install.dalitf("doctor", "--plugin=acne"), "there is no module acne")


def test_a_run_names_packages_that_do_not_match(install):
    install.remove("nvidia_dali_tf_plugin*.dist-info")
    install.register("nvidia-dali-tf-plugin-cuda120", "1.53.0")
    assert "differ in version" in install.afresh("run", "--only=types.extremes[int8]").output


def test_a_run_carries_the_diagnosis(install, tmp_path):
    compile_library(tmp_path / "libdali_tf_2_3.so", FOR_ANOTHER_TENSORFLOW)
    result = install.afresh(
        "run", "--plugin-dir=.", "--only=types.extremes", "--jobs=1", "--out=out"
    )
    problem = json.loads((tmp_path / "out/results.json").read_text())["problem"]
    assert_fault(result, "tensorflow::Gone(int)", "the library is for 2.3", "get_compile_flags")
    assert (problem["kind"], "another TensorFlow" in problem["message"]) == ("load", True)
