"""Properties are seeded, and their failures are shrunk."""

import importlib

import pytest
from hypothesis import strategies as st

from dalitf_conformance.support.properties import ForAll
from dalitf_harness import context
from dalitf_harness.config.settings import Settings

LISTS = st.lists(st.integers(0, 1000))


@pytest.fixture(autouse=True)
def notes(monkeypatch, tmp_path):
    noted = []
    monkeypatch.setattr(context, "_current", context.Context(Settings(), tmp_path))
    monkeypatch.setattr(context, "note", noted.append)
    return noted


def tried(**settings):
    seen = []
    ForAll(Settings(**settings))(LISTS, seen.append, examples=20)
    return seen


def failure(holds, **settings):
    with pytest.raises(AssertionError) as raised:
        ForAll(Settings(**settings))(LISTS, holds, examples=50)
    return str(raised.value)


def is_short(case):
    if len(case) >= 3:
        raise AssertionError("too long")


def test_a_seed_decides_the_cases():
    assert tried(seed=1) == tried(seed=1) != tried(seed=2)


def test_imported_modules_do_not_change_the_cases(monkeypatch, tmp_path_factory):
    def texts():
        seen = []
        ForAll(Settings())(st.text(), seen.append, examples=200)
        return seen

    before, folder = texts(), tmp_path_factory.mktemp("modules")
    (folder / "new_constants.py").write_text(f"WORDS = {[f'word{n}' for n in range(99)]}")
    monkeypatch.syspath_prepend(folder)
    importlib.import_module("new_constants")
    assert texts() == before


def test_depth_multiplies_the_cases():
    assert (len(tried()), len(tried(depth=3))) == (20, 60)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_failure_is_shrunk_and_names_its_case(seed):
    assert failure(is_short, seed=seed) == "too long\nCase: [0, 0, 0]"


def test_a_failure_is_repeatable_for_a_seed(notes):
    failure(is_short, seed=5)
    first = notes.copy()
    notes.clear()
    failure(is_short, seed=5)
    assert notes == first


def test_an_error_of_the_subject_is_a_failure_with_its_class():
    assert failure(lambda case: case[0]) == "IndexError: list index out of range\nCase: []"


def test_a_case_is_noted_before_it_can_crash(notes):
    latest = []
    ForAll(Settings())(LISTS, lambda case: latest.append(notes[-1] == f"Case: {case}"), examples=5)
    assert latest == [True] * 5
