"""Really broken installations: a virtual environment of links to this one's packages."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from harness.tool_runs import Ended, dalitf

REAL = Path(sysconfig.get_path("platlib"))


class Install:
    def __init__(self, folder):
        self.folder = folder
        self.prefix = folder / "my env"
        self.site = self.prefix / REAL.relative_to(sys.prefix)
        self.plugin = self.site / "nvidia/dali_tf_plugin"
        (self.site / "nvidia").mkdir(parents=True)
        shutil.copytree(REAL / "nvidia/dali_tf_plugin", self.plugin)
        for path in (*REAL.iterdir(), *(REAL / "nvidia").iterdir()):
            if not (link := self.site / path.relative_to(REAL)).exists():
                link.symlink_to(path)
        shutil.copy(Path(sys.prefix, "pyvenv.cfg"), self.prefix)
        (self.prefix / "bin").mkdir()
        (self.prefix / "bin/python").symlink_to(Path(sys.executable).resolve())
        [self.library] = self.plugin.glob("libdali_tf*.so")

    def remove(self, pattern):
        for path in self.site.glob(pattern):
            path.unlink() if path.is_symlink() else shutil.rmtree(path)

    def register(self, name, version):
        record = self.site / f"{name.replace('-', '_')}-{version}.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )

    def dalitf(self, *arguments):
        """With TensorFlow and DALI already imported, which costs no time."""
        return dalitf(self.folder, *arguments, site=str(self.site))

    def afresh(self, *arguments, **variables):
        command = [self.prefix / "bin/python", "-m", "dalitf_harness", *arguments]
        environment = {**os.environ, **variables}
        ended = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )
        return Ended(ended.returncode, ended.stdout + ended.stderr)


def compile_library(path, code, *flags):
    command = ["g++", "-shared", "-fPIC", "-Wl,-z,now", "-xc++", "-", "-o", path, *flags]
    subprocess.run(command, input=code, text=True, check=True)


def calling(declaration, call):
    return f"{declaration} void use() {{ {call}; }}"
