import shutil
import subprocess
from pathlib import Path

import pytest

from dalitf_matrix.bootstrap.pip_download import download_pip
from matrix.toy_index import served
from matrix.toys.wheels import write_wheel

ROOT = Path(__file__).parents[2]


def test_toxw_installs_tox_once_and_passes_words_and_exit_code(offline, monkeypatch, tmp_path):
    clone = tmp_path / "a clone"
    for package in ("matrix", "reports/dalitf_reports"):
        shutil.copytree(ROOT / package, clone / package)
    toxw = shutil.copy(ROOT / "toxw", clone)
    write_wheel(tmp_path, "tox", "4.99", {"tox.py": "import sys; print(sys.argv[1:]); sys.exit(3)"})
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    first, second = (subprocess.run([toxw, "-e", "a b"], capture_output=True) for _ in range(2))
    assert (first.returncode, first.stdout) == (3, b"['-e', 'a b']\n"), first.stderr
    assert (second.returncode, second.stdout, second.stderr) == (3, first.stdout, b"")


def test_the_newest_usable_pip_is_downloaded_with_the_users_login(offline, tmp_path):
    marks = {
        "9.0": "",
        "25.1": "",
        "26.0": "data-yanked",
        "27.0": 'data-requires-python="&gt;=3.99"',
    }
    for version in marks:
        write_wheel(tmp_path, "pip", version)
    (tmp_path / "got").mkdir()
    with served(tmp_path, attributes=lambda name: marks[name.split("-")[1]]) as url:
        wheel = download_pip({"index-url": url}, tmp_path / "got")
    assert wheel.read_bytes() == (tmp_path / "pip-25.1-py3-none-any.whl").read_bytes()


@pytest.mark.parametrize(
    ("fault", "cause"), [({"fragment": "#sha256=00"}, "listed sha256"), ({"status": 503}, "503")]
)
def test_a_failed_download_gives_its_cause_and_no_password(offline, tmp_path, fault, cause):
    write_wheel(tmp_path, "pip", "25.1")
    with served(tmp_path, **fault) as url, pytest.raises(OSError, match=cause) as raised:
        download_pip({"index-url": url}, tmp_path)
    assert "secret" not in str(raised.value)
