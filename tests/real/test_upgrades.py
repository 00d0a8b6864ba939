"""One recording on two versions of OpenClaw, and `upgrade-check` between them."""

import io
import json
import re
import tarfile

import docker
import pytest

from pytest_openclaw.run.settings import PINNED_VERSION
from pytest_openclaw.sandbox.docker import official_image
from pytest_openclaw.sandbox.install import install_openclaw
from support.mirror import OFFICIAL
from support.plugins import TOOL, image_with_npm, plugin_files
from support.project import new_project
from support.provider import KEY, Provider, answer, plays, use
from support.versions import OLDER

pytestmark = pytest.mark.real

CASE = """
    prompt: Note what Ana likes.
    checks:
      - {file: likes.txt, equals: figs}
      - tool_called: memory_get
    reference:
      - memory_get: {path: MEMORY.md}
      - cron: {action: list}
      - write: {path: likes.txt, content: figs}
      - reply: Noted.
"""
IMAGE = "pytest-openclaw-upgrade:{version}"
MEMORY = "Ana likes figs.\n"
MODEL = plays(
    use("memory_get", path="MEMORY.md"),
    # The versions word the results of these two differently.
    use("exec", command="exit 3"),
    use("read", path="likes.txt"),
    use("write", path="likes.txt", content="figs"),
    answer("Noted."),
)
PLUGIN = f"export default {{ register(api) {{ {TOOL.format(name='jars', text='`42`')} }} }};"
ROOT_OF_THE_SDK = 'import { emptyPluginConfigSchema } from "openclaw/plugin-sdk";\n'


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """With a recording that was made on the older version."""
    project = new_project(tmp_path_factory.mktemp("upgrade"), OPENROUTER_API_KEY=KEY)
    project.case("core/likes", CASE)
    project.write("agents/home/agent.yaml", "network: false")
    project.write("agents/home/workspace/MEMORY.md", MEMORY)
    with Provider() as provider:
        provider.add("acme/model", MODEL)
        live = "--model=acme/model", *provider.options, "--openclaw-record=recordings"
        older = f"--openclaw-version={OLDER}", "--openclaw-sandbox=local"
        assert project.pytest("cases", "--agent=home", *live, *older).code == 0
    project.env["OPENROUTER_API_KEY"] = None
    return project


def test_a_recording_passes_where_its_tools_have_moved(project):
    versions = f"--openclaw-version={OLDER}", f"--openclaw-version={PINNED_VERSION}"
    replay = "--openclaw-replay=recordings", "--openclaw-sandbox=local"
    run = project.pytest("cases", *replay, *versions)
    assert run.code == 0
    for version in (OLDER, PINNED_VERSION):
        record = run.record("likes", f"acme/model@{version}")
        assert record["environment"]["openclaw_version"] == version
    calls = run.trajectory("likes", f"acme/model@{PINNED_VERSION}")["calls"]
    assert "Ana likes figs." in calls[0]["tool_calls"][0]["result"]
    assert re.search(r"core/likes +acme/model +passed +passed", run.output)
    assert run.board["by_version"]["versions"] == [OLDER, PINNED_VERSION]


@pytest.fixture(scope="module")
def owner(project, engine):
    """The project, on an engine that has an image of each version with npm in it."""
    client, name = docker.DockerClient(engine, timeout=600), official_image(OLDER, browser=False)
    if not client.images.list(name):
        with tarfile.open(fileobj=(files := io.BytesIO()), mode="w") as archive:
            archive.add(install_openclaw(OLDER, print).parents[1], "older")
        swap = ["sh", "-c", "rm -rf /app/node_modules && mv /older /app/node_modules"]
        container = client.containers.create(OFFICIAL, swap, user="root")
        container.put_archive("/", files.getvalue())
        container.start()
        assert container.wait()["StatusCode"] == 0
        container.commit(*name.split(":"), changes="USER node")
        container.remove()
    project.env["DOCKER_HOST"] = engine
    with image_with_npm(engine, name) as older, image_with_npm(engine) as newer:
        images = {IMAGE.format(version=OLDER): older, IMAGE.format(version=PINNED_VERSION): newer}
        for tag, image in images.items():
            client.api.tag(image, *tag.split(":"))
        yield project
        for tag in images:
            client.images.remove(tag)


def check(owner, *args):
    to = f"--to={PINNED_VERSION}", f"--openclaw-image={IMAGE}"
    return owner.command("upgrade-check", *args, *to)


def write_installation(project, home, plugin, **config):
    state = f"{home}/.openclaw"
    for name, text in plugin_files("pantry", plugin, tools=["jars"]).items():
        project.write(f"{state}/extensions/pantry/{name}", text)
    config |= {"meta": {"lastTouchedVersion": OLDER}}
    config |= {"plugins": {"entries": {"pantry": {"enabled": True}}}}
    project.write(f"{state}/openclaw.json", json.dumps(config))
    project.write(f"{state}/workspace/MEMORY.md", MEMORY)
    return state


@pytest.mark.extended
def test_an_installation_that_the_upgrade_does_not_affect_is_safe(owner):
    hooks = {"internal": {"enabled": True, "entries": {"greet": {"enabled": True}}}}
    state = write_installation(
        owner, "ana", PLUGIN, hooks=hooks, tools={"exec": {"timeoutSec": 77}}
    )
    events = 'metadata: {"openclaw": {"events": ["gateway:startup"]}}'
    owner.write(f"{state}/workspace/hooks/greet/HOOK.md", f"---\nname: greet\n{events}\n---\n")
    owner.write(f"{state}/workspace/hooks/greet/handler.js", "export default () => {};")
    owner.write(f"{state}/workspace/skills/jam/SKILL.md", "---\nname: jam\ndescription: Jam\n---\n")
    job = {"name": "agenda", "schedule": {"kind": "cron", "expr": "0 7 * * *"}}
    job["payload"] = {"kind": "agentTurn", "message": "Send the agenda."}
    owner.write(f"{state}/cron/jobs.json", json.dumps({"version": 1, "jobs": [job]}))
    files = {file: file.read_bytes() for file in (owner.path / state).rglob("*.*")}

    run = check(owner, state)
    assert run.code == 0
    assert f"OpenClaw {OLDER} to {PINNED_VERSION}: safe" in run.output
    for part in ("plugin pantry", "skill jam", "hook greet", "job agenda"):
        assert f"The {part} loads on both." in run.output
    assert "tools.exec.timeoutSec" in run.output
    assert re.search("Moved behind tool_call: .*memory_get", run.output)
    assert run.output.count(f"passes on {PINNED_VERSION}") == 2
    [stored] = run.results.glob("upgrade-check/references-*/runs/*/trials/**/trajectory.json")
    [listing] = json.loads(stored.read_text())["calls"][1]["tool_calls"]
    assert listing["name"] == "automations"
    assert "jobs" in listing["result"]
    assert files == {file: file.read_bytes() for file in (owner.path / state).rglob("*.*")}


@pytest.mark.extended
def test_a_plugin_that_imports_what_is_gone_is_broken(owner):
    code = f"{ROOT_OF_THE_SDK}emptyPluginConfigSchema();\n{PLUGIN}"
    for name, text in plugin_files("pantry", code, tools=["jars"]).items():
        owner.write(f"agents/cook/pantry/{name}", text)
    owner.write("agents/cook/agent.yaml", "plugins: [./pantry]\nnetwork: false")
    run = check(owner, "agents/cook", f"--from={OLDER}")
    assert run.code == 1
    assert f"- The plugin pantry loads on {OLDER}, and fails on {PINNED_VERSION}" in run.output
    assert "./plugin-sdk" in run.output
