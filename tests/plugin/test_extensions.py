"""An `Extension` from a conftest.py. Its steps need no OpenClaw, so none is started."""

import pytest

from support.project import new_project

CONFTEST = """
    from types import SimpleNamespace

    import pytest

    from pytest_openclaw import Extension, Message, Step

    class Nothing(Step):
        needs_openclaw = False

        async def run(self, context):
            pass

    class Echo(Message):
        needs_openclaw = False

        async def answer(self, context, prompt):
            return SimpleNamespace(reply=prompt, problem=None)

    class Echoing(Extension):
        def steps(self, steps):
            return [Nothing(), *(Echo(step.prompt) for step in steps)]

    class Broken(Extension):
        def set_up(self, run):
            raise ValueError("cannot set up")

        def tear_down(self, run):
            raise KeyError("nothing to tear down")

    @pytest.hookimpl(wrapper=True)
    def pytest_openclaw_load_cases():
        cases = yield
        cases = cases and [one.with_extension(Echoing()) for one in cases]
        return cases and [one.with_extension(Broken()) if one.id == "a" else one for one in cases]
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("extensions"))
    project.write("conftest.py", CONFTEST)
    project.asking("a", reference="[{reply: done}]")
    told = "[{reply: true, contains: Be brief}]"
    project.asking("b", told, reference="[{reply: done}]", context="Be brief.")
    return project.pytest("cases", "--openclaw-sandbox=local")


def test_an_extension_that_fails_twice_is_an_error_of_its_trial_alone(run):
    record = run.record("a")
    assert (record["outcome"], record["reason"]) == ("error", "ValueError: cannot set up")
    assert run.code == pytest.ExitCode.TESTS_FAILED


def test_the_context_goes_with_the_first_message_whatever_steps_precede_it(run):
    assert run.record("b")["outcome"] == "passed"
    assert run.trajectory("b")["turns"][0]["prompt"] == "Be brief.\n\nDo <b>."
