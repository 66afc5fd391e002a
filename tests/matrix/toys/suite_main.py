"""Stands in for `dalitf run` inside a toy cell. TOY_RUN says how it is to end."""

import argparse
import json
import os
import sys
import time
from importlib.metadata import version
from pathlib import Path

parser = argparse.ArgumentParser()
for option in ("--plugin", "--plugin-dir", "--device", "--out", "--only"):
    parser.add_argument(option)
if sys.argv[1] == "bench":
    sys.exit(print(*sys.argv[1:]))
args = parser.parse_args(sys.argv[2:])
tensorflow = version("tensorflow")
with Path(os.environ["TOY_EVENTS"]).open("a") as events:
    print("run", tensorflow, args.plugin, args.only, file=events)
manner = os.environ.get("TOY_RUN")
if manner == "die":
    os.kill(os.getpid(), 9)
if manner == f"hang {tensorflow}":
    print(f"hanging {os.getpid()}", flush=True)
    time.sleep(600)
environment = {
    "suite": "0.1.0",
    "plugin": {"name": args.plugin, "directory": args.plugin_dir},
    "tensorflow": "2.3.0" if manner == "stranger" else tensorflow,
    "dali": version("nvidia-dali-cuda120"),
}
run = {"schema_version": 1, "verdict": "partial", "tier": args.device, "results": []}
Path(args.out).mkdir(parents=True, exist_ok=True)
Path(args.out, "results.json").write_text(json.dumps(run | {"environment": environment}))
