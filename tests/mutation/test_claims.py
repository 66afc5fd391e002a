"""What can be known without a run: the claims are complete, and the patches still fit."""

from dataclasses import replace
from pathlib import Path

import pytest

from dalitf_harness.config.suite import requirements
from dalitf_reports.errors import InputError
from mutation.claims import claims, cpu_musts, uncovered
from mutation.mutants import all_mutants
from mutation.patches import REFERENCE, Patched

MUTANTS = all_mutants()
PATCHED = [mutant for mutant in MUTANTS.values() if isinstance(mutant, Patched)]


def test_every_cpu_must_is_failed_or_excused():
    on_cpu = (name for name, mutant in MUTANTS.items() if mutant.device == "cpu")
    failed = {requirement for name in on_cpu for requirement in claims().fails[name]}
    assert uncovered(failed) == []
    assert set(claims().excused) <= cpu_musts() - failed


def test_every_mutant_claims_requirements_that_exist():
    assert claims().fails.keys() == MUTANTS.keys()
    for names in claims().fails.values():
        assert names
        assert set(names) <= requirements().keys()


def test_the_manual_gives_each_blind_sets_rate_at_first_sight():
    manual = (Path(__file__).parents[2] / "docs" / "mutation.md").read_text()
    for which in ("first", "second"):
        names = {name for name, mutant in MUTANTS.items() if mutant.blind_set == which}
        at_once = names - set(claims().survived_first_sight)
        assert f"{len(at_once)} of the {len(names)} " in manual


@pytest.mark.parametrize("mutant", PATCHED, ids=lambda mutant: mutant.name)
def test_patch_applies(mutant):
    files = mutant.patched_files()
    assert files
    for file, text in files.items():
        assert text != (REFERENCE / file).read_text()


@pytest.mark.parametrize("text", ["no such text", "import"])
def test_patch_needs_exactly_one_place(text):
    stale = replace(PATCHED[0], edits=(("loader.py", text, ""),))
    with pytest.raises(InputError, match=f"loader.py must hold {text!r} once"):
        stale.patched_files()
