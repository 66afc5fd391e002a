"""Reads and writes `bench.json`."""

from dalitf_reports.model.benchmark import BENCH_FORMAT, Benchmark
from dalitf_reports.storage.results import decode_versioned, encode_json

BENCH_NAME = "bench.json"


def encode_benchmark(benchmark: Benchmark) -> bytes:
    return encode_json(benchmark)


def decode_benchmark(data: bytes, name: str) -> Benchmark:
    return decode_versioned(data, name, Benchmark, "benchmark", "bench_version", BENCH_FORMAT)
