"""Stands in for the checkpoint step inside a toy cell. TOY_RESTORE says how restoring ends."""

import json
import os
import sys
from importlib.metadata import version
from pathlib import Path

_, _, folder, *earlier = sys.argv
manner = os.environ.get("TOY_RESTORE", "")
with Path(folder, "steps").open("w") as steps:
    if earlier:
        if manner == "crash":
            os.kill(os.getpid(), 9)
        with Path(os.environ["TOY_EVENTS"]).open("a") as events:
            print("restore", Path(earlier[0], "state").read_text(), file=events)
        print(json.dumps({"restore": manner}), file=steps)
    Path(folder, "state").write_text(version("tensorflow"))
    print(json.dumps({"write": ""}), file=steps)
