"""Drafts a waiver file for a run's failures. It is rejected until each waiver has a reason."""

import json
import re

from dalitf_reports.model.catalogue import release
from dalitf_reports.model.results import Result, Run
from dalitf_reports.storage.waiver_files import WAIVER_FORMAT

# Paths, addresses and numbers differ between runs.
_VARYING_TEXT = re.compile(r"/\S+|0x[0-9a-f]+|\d+")


def draft_waivers(run: Run) -> str:
    lines = ["# A draft: give each waiver its reason, or delete it.", f"version = {WAIVER_FORMAT}"]
    groups: dict[tuple[str, str], list[str]] = {}
    for result in run.results:
        if result.unwaived_failure:
            groups.setdefault((result.requirement, _expected_failure(result)), []).append(result.id)
    for number, ((requirement, way), checks) in enumerate(groups.items(), start=1):
        lines += [
            "\n[[waiver]]",
            f'id = "local-{requirement.lower()}-{number}"',
            'reason = ""',
            f"checks = [{', '.join(map(_quoted, checks))}]",
            f'scope = {{ dali = "=={release(run.environment.dali)}" }}',
            f"ways = [{{ {way} }}]",
        ]
    return "\n".join(lines) + "\n"


def _expected_failure(result: Result) -> str:
    way = f'status = "{result.status}"'
    if result.status == "failed":
        fixed_parts = _VARYING_TEXT.split(result.message.partition("\n")[0][:160])
        pattern = r"\S*".join(re.escape(part).replace("\\ ", " ") for part in fixed_parts)
        return f"{way}, message = {_quoted('^' + pattern)}"
    return f'{way}, signal = "{result.signal}"' if result.signal else way


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
