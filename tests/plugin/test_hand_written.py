"""Python tests that use the fixtures are planned like cases."""

import pytest

TESTS = """
    import pytest

    pytestmark = pytest.mark.openclaw(timeout=10, network=False)

    @pytest.fixture(params=["x"])
    def indirect(openclaw_session): ...

    def test_plain(openclaw_settings): ...

    def test_judged(openclaw_judge): ...

    class TestGroup:
        @pytest.mark.openclaw(timeout=20, reference=[{"reply": "Hi"}])
        @pytest.mark.parametrize(
            "word", ["a-b", pytest.param("c", marks=pytest.mark.openclaw(timeout=30))]
        )
        def test_word(self, indirect, word): ...
"""


def test_each_own_parameter_is_a_case_that_all_contestants_share(project):
    project.write("test_it.py", TESTS)
    project.write("who.yaml", "[noop, é@1, é&1]")
    collected = project.collect("--openclaw-contestants=who.yaml", "--trials=2", "--strict-markers")
    names = ["test_judged", "TestGroup::test_word[x-a-b]", "TestGroup::test_word[x-c]"]
    assert [(one.number, one.case.id, one.contestant.label) for one in collected.plan] == [
        (number, f"test_it.py::{name}", who)
        for number in (1, 2)
        for name in names
        for who in ("noop", "é@1", "é&1")
    ]
    assert collected.names[0] == "test_plain"


def test_the_judge_marker_follows_the_fixture(project):
    project.write("test_it.py", TESTS)
    assert project.collect("-m", "judge").names == ["test_judged[reference-trial1]"]


def test_the_nearest_marker_wins(project):
    project.write("test_it.py", TESTS)
    cases = [planned.case for planned in project.collect().plan]
    assert [(case.timeout, case.network) for case in cases] == [(n, False) for n in (10, 20, 30)]
    assert cases[1].reference[0].reply == "Hi"


@pytest.mark.parametrize(
    ("decorator", "message"),
    [
        ("mark.openclaw(timout=1)", "Did you mean 'timeout'?"),
        ("mark.openclaw(60)", "every argument needs its keyword"),
        ("mark.openclaw(site='pages')", "there is no folder pages"),
        ("mark.parametrize('n', [param(1, marks=mark.openclaw(timeout=0))])", "greater than 0"),
    ],
)
def test_a_wrong_marker_is_an_error_of_its_file(project, decorator, message):
    arguments = "openclaw_session, n" if "parametrize" in decorator else "openclaw_session"
    project.write("test_it.py", f"from pytest import *\n@{decorator}\ndef test_a({arguments}): ...")
    project.case("core/fruit")
    collected = project.collect("--continue-on-collection-errors")
    assert "test_it.py:2: in the openclaw marker of test_a, " in collected.output
    assert message in collected.output
    assert (collected.code, collected.cases) == (1, ["core/fruit"])


def test_redefined_fixtures_are_known_only_where_they_apply(project):
    project.case("a/one")
    project.case("b/two")
    project.write(
        "cases/a/conftest.py",
        "import pytest\n@pytest.fixture\ndef openclaw_settings(openclaw_settings): ...",
    )
    assert [one.overridden for one in project.collect().plan] == [{"openclaw_settings"}, set()]
