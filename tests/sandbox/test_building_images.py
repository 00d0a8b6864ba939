"""Real builds on the tests' engine, from a mirror that is started here."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from pytest_openclaw import Agent, Settings
from pytest_openclaw.cases.agent import load_agent
from pytest_openclaw.core.workspace import read_folder
from pytest_openclaw.grading.code_runner import CodeRunner
from pytest_openclaw.run.backends import Backends
from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox import images as build
from pytest_openclaw.sandbox.install import install_node
from pytest_openclaw.sandbox.packages import Packages
from support.collecting import loaded, refusal
from support.mirror import running_mirror
from support.project import SIMPLE_CASE


@pytest.fixture(scope="module")
def mirror(engine):
    with running_mirror(engine) as running:
        yield running


@pytest.fixture(autouse=True)
def _on_the_test_engine(engine, project, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", engine)
    project.env["DOCKER_HOST"] = engine
    monkeypatch.setattr(build, "FIRST_PAUSE_SECONDS", 0)


def wanting(project, packages):
    return loaded(project, f"{SIMPLE_CASE}    packages: {packages}\n")


def backend_for(case, image, agent=None, said=None, **settings):
    backends = Backends(print if said is None else said.append)
    chosen = Settings(image=image, **settings)
    return backends.for_trial(chosen, case, agent or Agent(), may_fall_back=False)


def output_of(backend, script):
    done = CodeRunner(lambda: backend).run(script, {}, {}, 60)
    return (done.stdout + done.stderr).splitlines()


def test_a_case_an_agent_and_a_skill_share_one_image_built_once(project, mirror):
    project.write("agents/a/agent.yaml", "packages: {dockerfile: Dockerfile}")
    project.write("agents/a/Dockerfile", "COPY note.txt /opt/")
    project.write("agents/a/note.txt", "from a Dockerfile")
    front = "---\nmetadata: {pytest-openclaw: {packages: {pip: 'waver>=1'}}}\n---\n"
    project.write("agents/a/workspace/skills/wave/SKILL.md", front)
    case, agent, said = wanting(project, "{apt: greeter}"), load_agent("a", project.path), []
    with ThreadPoolExecutor() as workers:
        first, second = workers.map(lambda _: backend_for(case, mirror.base, agent, said), "12")
    assert sum(line.startswith("building") for line in said) == 3
    assert first.identity == second.identity != backend_for(loaded(project), mirror.base).identity
    assert first.image == mirror.base
    script = "greeter; python3 -m waver; cat /opt/note.txt"
    assert output_of(first, script) == ["from apt", "from pip", "from a Dockerfile"]

    def regrading(built, find_agent):
        return Backends(print).for_regrade(Settings(image=mirror.base), case, built, find_agent)

    assert regrading(first.built, pytest.fail).identity == first.identity
    gone = replace(first.built, id=f"sha256:{'0' * 64}")
    assert regrading(gone, lambda: agent).identity == first.identity


def test_a_dockerfile_with_from_chooses_the_base_and_a_failed_build_is_tried_again(project, mirror):
    fetch = f"RUN curl -fsS {mirror.url}/flaky/once"
    project.write("cases/core/fruit/Dockerfile", f"FROM {mirror.base}\n{fetch}")
    case, said = wanting(project, "{dockerfile: Dockerfile}"), []
    assert backend_for(case, None, said=said).image == mirror.base
    [retry] = [line for line in said if "trying again" in line]
    assert "503" in retry
    assert "but --openclaw-image is other" in refusal(backend_for, case, "other")


def test_a_package_that_does_not_exist_is_named_with_its_file(project, mirror, monkeypatch):
    monkeypatch.setattr(build, "TRIES", 1)
    message = refusal(backend_for, wanting(project, "{apt: greet.r}"), mirror.base)
    assert "Unable to locate package greet.r" in message
    assert message.endswith("cases/core/fruit/case.yaml.")


def test_a_requirement_never_reaches_a_shell(project, mirror):
    marked = """waver; os_name == '$(touch /run/ran) `touch /run/ran`"; touch /run/ran; "'"""
    case = loaded(project).model_copy(update={"packages": Packages(pip=marked)})
    assert output_of(backend_for(case, mirror.base), "test -e /run/ran || echo no") == ["no"]


def test_a_dry_run_builds_nothing(project, mirror):
    wanting(project, "{apt: [greeter=1.0]}\n    needs: [greeter]")
    before = set(mirror.images())
    result = project.pytest("cases", "--openclaw-dry", f"--openclaw-image={mirror.base}")
    assert f"a real run would build on {mirror.base}: greeter=1.0 from apt" in result.output
    assert "run     cases/core/fruit" in result.output
    assert set(mirror.images()) == before


def test_another_openclaw_than_the_one_asked_for_is_refused(project, mirror):
    message = refusal(backend_for, loaded(project), mirror.base, version="2026.4.15")
    assert f"has OpenClaw {PINNED_VERSION}, but --openclaw-version is 2026.4.15" in message


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("rm /usr/local/bin/node", "has no `node`"),
        ("rm /app/openclaw.mjs", "has no OpenClaw, and no npm"),
        (
            """sed -i 's/"node": ">=24.*"/"node": ">=99"/' /app/*/openclaw/package.json""",
            f"and OpenClaw {PINNED_VERSION} needs >=99",
        ),
    ],
)
def test_an_unfit_image_is_explained(project, mirror, script, problem):
    assert problem in refusal(
        backend_for, loaded(project), mirror.image(mirror.base, script=script)
    )


def test_a_plain_image_asks_its_registry_for_the_chosen_version(project, mirror, monkeypatch):
    """The mirror has no OpenClaw: a whole install would take minutes."""
    monkeypatch.setattr(build, "TRIES", 1)
    npm = read_folder((install_node(print) / "npm").resolve().parents[1])
    files = {f"opt/npm/{name}": entry.data for name, entry in npm.items() if entry.kind == "file"}
    script = "rm /app/openclaw.mjs; chmod +x /opt/npm/bin/*; ln -s /opt/npm/bin/npm-cli.js /bin/npm"
    plain = mirror.image(mirror.base, files, script)
    message = refusal(backend_for, loaded(project), plain, version="2026.6.11")
    assert "Cannot build an image with OpenClaw 2026.6.11" in message
    assert "openclaw@2026.6.11" in message
    assert b"GET /npm/openclaw" in mirror.server.logs()
