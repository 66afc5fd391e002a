"""The CUDA libraries that TensorFlow must open before it registers a GPU."""

import ctypes

# The version in each library's file name, by CUDA's major version. It follows no rule.
_VERSIONS: dict[str, dict[str, int | str]] = {
    "11": {
        "cudart": "11.0",
        "cublas": 11,
        "cublasLt": 11,
        "cufft": 10,
        "cusolver": 11,
        "cusparse": 11,
    },
    "12": {"cudart": 12, "cublas": 12, "cublasLt": 12, "cufft": 11, "cusolver": 11, "cusparse": 12},
    "13": {"cudart": 13, "cublas": 13, "cublasLt": 13, "cufft": 12, "cusolver": 12, "cusparse": 12},
}


def unopened_libraries(build: dict[str, str]) -> list[str]:
    """Those that cannot be opened. `build` is `tf.sysconfig.get_build_info()`.

    A library that TensorFlow has already opened is found by its name, in whatever folder it is.
    """
    cuda = str(build.get("cuda_version", "12")).partition(".")[0]
    cudnn = str(build.get("cudnn_version", "9")).partition(".")[0]
    versions = {**_VERSIONS.get(cuda, {}), "cudnn": cudnn}
    names = [f"lib{name}.so.{version}" for name, version in versions.items()]
    return [name for name in names if not _opens(name)]


def _opens(name: str) -> bool:
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True
