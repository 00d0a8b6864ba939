"""What Python checks gain from being called as checkers and tools are."""

import pytest

from pytest_openclaw import LocalBackend, TrialError
from pytest_openclaw.run.settings import PINNED_VERSION
from support.evidence import Grader


@pytest.fixture
def check(tmp_path):
    def check(body):
        (tmp_path / "check.py").write_text(f"import sys\ndef check(trial):\n    {body}")
        grade = Grader(tmp_path, lambda: LocalBackend(PINNED_VERSION, print))
        return grade("python: 'check.py:check'")

    return check


def test_a_library_that_a_check_lacks_is_not_the_agents_failure(check):
    with pytest.raises(TrialError, match="imports no_such_library, which the sandbox lacks"):
        check("import no_such_library")


def test_a_module_that_the_agent_did_not_write_is_its_failure(check):
    assert check("sys.path.insert(0, str(trial.workspace)); import adder").score == 0


def test_a_check_that_prints_much_still_passes(check):
    assert check("print('x' * 3_000_000, file=sys.stderr, flush=True)").score == 1
