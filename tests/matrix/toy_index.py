"""Tiny packages under the names of the real ones, and a loopback index that serves them."""

import base64
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from matrix.toys.wheels import metadata, write_wheel

TOYS = Path(__file__).with_name("toys")
LOGIN = "user:secret"
BUILD_SYSTEM = '[build-system]\nrequires=[]\nbuild-backend="plugin_backend"\nbackend-path=["."]\n'


def fill(folder):
    headers = "tensorflow/include/third_party/gpus/cuda/include/cuda_runtime_api.h"
    for version in ("2.12.1", "2.15.1", "2.16.2"):
        write_wheel(folder, "tensorflow", version, {"tensorflow/__init__.py": "", headers: ""})
    write_wheel(folder, "tf-nightly", "2.23.0.dev20260101")
    write_wheel(folder, "nvidia-dali-cuda120", "2.4.0", {"nvidia/dali/__init__.py": ""})
    write_wheel(folder, "setuptools", "79.0")
    write_wheel(folder, "wheel", "1.0")
    suite = {
        "dalitf_harness/__main__.py": (TOYS / "suite_main.py").read_text(),
        "dalitf_matrix/cross_version_checkpoint_child.py": (
            TOYS / "cross_version_checkpoint_child.py"
        ).read_text(),
    }
    write_wheel(folder, "dali-tf-conformance", "0.1.0", suite)
    source = shutil.copytree(TOYS, folder / "source" / "nvidia_dali_tf_plugin_cuda120-2.4.0")
    (source / "pyproject.toml").write_text(BUILD_SYSTEM)
    (source / "PKG-INFO").write_text(metadata("nvidia-dali-tf-plugin-cuda120", "2.4.0"))
    shutil.make_archive(folder / source.name, "gztar", source.parent, source.name)


@contextmanager
def served(folder, *, status=200, attributes=lambda name: "", fragment=""):
    """The URL, with its login, of an index of `folder` that answers with `status`."""

    class Index(BaseHTTPRequestHandler):
        def do_GET(self):
            kind, name = self.path.strip("/").split("/")
            if (
                self.headers["Authorization"]
                != f"Basic {base64.b64encode(LOGIN.encode()).decode()}"
            ):
                return self.send_error(401)
            files = [path.name for path in folder.glob(f"{name.replace('-', '_')}-*")]
            links = (f'<a href="/files/{f}{fragment}" {attributes(f)}>{f}</a>' for f in files)
            body = (folder / name).read_bytes() if kind == "files" else "".join(links).encode()
            self.send_response(status)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Index) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://{LOGIN}@127.0.0.1:{server.server_port}/simple"
        server.shutdown()
