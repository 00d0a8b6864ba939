"""Adding a kind of sandbox from outside the package."""

import pytest

from support.manual import examples
from support.project import SIMPLE_CASE

WRAPPED = """
from pytest_openclaw import LocalBackend

class Wrapped(LocalBackend):
    kind = {kind!r}

    def command(self, *, network):
        return [{wrapper!r}, *super().command(network=network)]

def pytest_openclaw_sandboxes():
    return [Wrapped]
"""


@pytest.mark.real
def test_the_manuals_sandbox_runs_a_trial_and_regrades_it(project, engine):
    project.env["DOCKER_HOST"] = engine
    project.write("conftest.py", examples("../CONTRIBUTING.md#add-a-sandbox", "python")[0])
    offline = "network: false\n    checks:\n      - command: test ! -e /sys/class/net/eth0"
    project.case("core/fruit", SIMPLE_CASE.replace("checks:", offline))
    run = project.pytest("cases", "--openclaw-sandbox=container", "--openclaw-driver=cli")
    where = run.record()["environment"]
    assert (run.code, run.record()["outcome"]) == (0, "passed")
    assert (where["sandbox"], where["confined"], where["network"]) == ("container", True, False)

    project.case("core/fruit", SIMPLE_CASE.replace("checks:", f"{offline} -a -d /app"))
    assert project.command("regrade", "cases").record()["outcome"] == "passed"


def test_doctor_tries_the_chosen_sandbox(project):
    project.write("conftest.py", WRAPPED.format(kind="wrapped", wrapper="no-such-wrapper"))
    run = project.command("doctor", "--openclaw-sandbox=wrapped")
    assert run.code == 1
    assert "FAIL  wrapped: Cannot start no-such-wrapper" in run.output
    assert "docker:" not in run.output


def test_a_sandbox_is_unconfined_and_installs_nothing_unless_it_says_so(keyed_project, provider):
    keyed_project.write("conftest.py", WRAPPED.format(kind="wrapped", wrapper="nice"))
    keyed_project.case("core/fruit")
    keyed_project.case("core/jam", f"{SIMPLE_CASE}    packages: {{apt: no-such}}")
    provider.add("acme/model", None)
    live = ("--model=acme/model", *provider.options)
    run = keyed_project.pytest("cases", "--openclaw-sandbox=wrapped", "--openclaw-dry", *live)
    assert "run on this machine, unconfined" in run.output
    assert "the wrapped sandbox installs nothing" in run.output


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("wrapped", "no sandbox \"wraped\". Did you mean 'wrapped'?"),
        ("vm", "The sandboxes are: docker, local, vm."),
        ("local", "Wrapped and LocalBackend are both named local"),
    ],
)
def test_a_name_that_fits_no_sandbox_or_two_is_refused(project, kind, said):
    project.write("conftest.py", WRAPPED.format(kind=kind, wrapper="nice"))
    project.case("core/fruit")
    run = project.pytest("cases", "--openclaw-sandbox=wraped")
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert said in run.output


def test_a_sandbox_that_does_not_say_what_it_runs_is_refused(project):
    nameless = WRAPPED.replace("LocalBackend", "Backend").format(kind="wrapped", wrapper="nice")
    project.write("conftest.py", nameless)
    project.case("core/fruit")
    run = project.pytest("cases", "--openclaw-sandbox=wrapped")
    assert run.code
    assert "Wrapped.prepare should return a backend with an `identity`." in run.output
