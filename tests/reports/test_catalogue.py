import pytest

from dalitf_reports.model.catalogue import Scope, Target, matches, release

TARGET = Target("2.4.0", "2.15.1", "cpu", has_loader=False)


@pytest.mark.parametrize("version", ["2.5.0", "2.5.0dev", "2.5.0-rc1", "2.5.0+vendor"])
def test_a_prerelease_counts_as_its_release(version):
    assert release(version) == "2.5.0"
    assert Scope(dali=">=2.5").excludes(Target(version, "", "cpu", True)) is None


@pytest.mark.parametrize(
    ("scope", "why"),
    [
        (Scope(dali="<2"), "applies to DALI <2, and this is 2.4.0"),
        (Scope(tensorflow=">=2.16"), "applies to TensorFlow >=2.16, and this is 2.15.1"),
        (Scope(tiers=("gpu",)), "applies to tier gpu, and this run is cpu"),
        (Scope(needs_loader=True), "the subject brings no loader"),
        (Scope(dali=">=2", tensorflow="<2.16"), None),
    ],
)
def test_a_scope_says_why_it_excludes(scope, why):
    assert scope.excludes(TARGET) == why


def test_an_unknown_version_excludes_nothing():
    assert Scope(dali="<1").excludes(Target("", "", "cpu", True)) is None


def test_narrowing_keeps_both_limits():
    both = Scope(dali=">=1", tiers=("cpu", "gpu")).narrowed(Scope(dali="<2", tiers=("gpu",)))
    assert both == Scope(dali=">=1,<2", tiers=("gpu",))


@pytest.mark.parametrize("pattern", ["a.b[int8]", "a.b", "a.*", "*[int8]", "a*b*8]", "*"])
def test_patterns_that_name_a_check(pattern):
    assert matches(pattern, "a.b[int8]")


@pytest.mark.parametrize("pattern", ["a", "a.b[int]", "a.b[i?t8]", "b*", "*b*b*", "a.b[int8]*]"])
def test_patterns_that_do_not(pattern):
    assert not matches(pattern, "a.b[int8]")
