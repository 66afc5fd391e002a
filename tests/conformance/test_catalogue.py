"""The manifest, the requirements and the waivers agree with the checks and with each other."""

import re
import subprocess
import sys
from collections import Counter

from dalitf_harness.config.suite import manifest, manifest_path
from dalitf_reports.model.catalogue import AREAS, matches


def collect(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, check=True).stdout


def test_the_manifest_is_current():
    """If not: python -m dalitf_harness.write_manifest. A check without a requirement fails here."""
    printed = collect("-m", "dalitf_harness.write_manifest", "--print")
    assert printed.endswith(manifest_path().read_bytes())


def test_every_requirement_has_a_check_and_every_check_a_requirement():
    assert {c.requirement for c in manifest().checks} == {r.id for r in manifest().requirements}


def test_every_area_has_requirements_under_one_prefix():
    prefixes = {(r.area, re.fullmatch(r"([A-Z]+)-\d{3}", r.id)[1]) for r in manifest().requirements}
    assert Counter(area for area, _ in prefixes) == Counter(AREAS)


def test_every_requirement_has_a_link_or_another_basis():
    documented = [r for r in manifest().requirements if r.basis == "documentation"]
    assert [r.id for r in documented if not r.links] == []


def test_every_link_names_a_version():
    versioned = r"https://\S+/(archives/dali_\d\w+|blob/v\d[\d.]+|versions/r\d[\d.]+)/[^\s()|]+"
    links = [link for r in manifest().requirements for link in r.links]
    assert [link for link in links if not re.fullmatch(versioned, link)] == []


def test_no_must_rests_on_robustness_alone():
    musts = [r for r in manifest().requirements if r.level == "MUST"]
    assert [r.id for r in musts if r.basis == "robustness"] == []


def test_no_statement_or_waiver_appears_twice():
    names = [r.statement for r in manifest().requirements] + [w.id for w in manifest().waivers]
    assert [name for name, count in Counter(names).items() if count > 1] == []


def test_the_core_areas_have_properties_and_none_is_waived():
    arguments = ["--pyargs", "dalitf_conformance", "--collect-only", "-qq", "-v", "-mgenerated"]
    listing = collect("-m", "pytest", *arguments).decode()
    found = [".".join(pair) for pair in re.findall(r"(\w+)/test_\w+\.py::test_(\S+)", listing)]
    assert {name.partition(".")[0] for name in found} >= set(AREAS[:7])
    patterns = [pattern for waiver in manifest().waivers for pattern in waiver.checks]
    assert [name for name in found if any(matches(pattern, name) for pattern in patterns)] == []
