import shutil
import subprocess
from pathlib import Path

import pytest

from harness.toy_runs import DALITF, Toy

collect_ignore = ["toy"]


@pytest.fixture(scope="session")
def toy_suite(tmp_path_factory):
    suite = shutil.copytree(Path(__file__).with_name("toy"), tmp_path_factory.mktemp("toy") / "lib")
    write = [*DALITF[:2], "dalitf_harness.write_manifest"]
    writer = Toy(suite, suite)
    assert writer.execute(write) == 0, writer.output
    return suite


@pytest.fixture(scope="session")
def namespaces():
    if subprocess.run("unshare -rmn true", shell=True).returncode:
        pytest.skip("this host allows no user namespaces")


@pytest.fixture
def toy(toy_suite, tmp_path):
    return Toy(toy_suite, tmp_path)
