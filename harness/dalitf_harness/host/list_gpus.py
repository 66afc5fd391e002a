"""Prints the GPUs as CUDA sees them, as JSON. It is a script, because CUDA must not be forked."""

import ctypes
import json
from contextlib import suppress


def _gpus() -> list[tuple[str, int]]:
    cuda = ctypes.CDLL("libcuda.so.1")
    count, device, memory = ctypes.c_int(), ctypes.c_int(), ctypes.c_size_t()
    name = ctypes.create_string_buffer(256)
    found = []
    if cuda.cuInit(0) == 0 and cuda.cuDeviceGetCount(ctypes.byref(count)) == 0:
        for number in range(count.value):
            cuda.cuDeviceGet(ctypes.byref(device), number)
            cuda.cuDeviceGetName(name, len(name), device)
            cuda.cuDeviceTotalMem_v2(ctypes.byref(memory), device)
            found.append((name.value.decode(errors="replace"), memory.value >> 20))
    return found


def _driver_version() -> str:
    version = ctypes.create_string_buffer(80)
    with suppress(OSError):
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
        if nvml.nvmlInit_v2() == 0:
            nvml.nvmlSystemGetDriverVersion(version, len(version))
    return version.value.decode(errors="replace")


if __name__ == "__main__":
    print(json.dumps([_gpus(), _driver_version()]))
