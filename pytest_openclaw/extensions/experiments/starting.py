"""What `init` writes in a skill or a plugin: a first eval, its agent and a workflow."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import yaml

from pytest_openclaw.cases.agent import load_agent
from pytest_openclaw.core.secrets import may_name_a_secret
from pytest_openclaw.core.text import block, one_line, slug
from pytest_openclaw.core.workspace import Entry, Tree
from pytest_openclaw.extensions.experiments.arm_evidence import required
from pytest_openclaw.extensions.experiments.layout import (
    EVALS_FILE,
    PLUGIN_FILE,
    SKILL_FILE,
    evals_above,
    is_plugin,
)
from pytest_openclaw.extensions.experiments.plugin import Plugin
from pytest_openclaw.extensions.experiments.skill import Skill
from pytest_openclaw.network.endpoint import OPENROUTER_KEY_ENV

AGENT = "evals/agent"
REQUIREMENTS = "evals/requirements.txt"

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_SOURCE_ENDINGS = (".js", ".mjs", ".cjs", ".ts", ".mts")
_CONVERSATION_HOOKS = re.compile(
    r"""["'`](before_(model_resolve|prompt_build|agent_(reply|run|finalize))"""
    r"""|llm_(in|out)put|agent_end)["'`]"""
)
# A parameter in TypeBox, where an optional one starts otherwise, or in JSON Schema.
_PARAMETER = re.compile(r"""(\w+)["']?:\s*(?:Type\.(\w+)\(|\{[^{}]*?\btype["']?:\s*["'](\w+))""")
_EXAMPLES = {"string": "example", "number": 1, "integer": 1, "boolean": True}

_SKILL_EVAL = """\
# A start. Write a request as a user would, and check the work that it should lead to.
title: The agent reads the skill for a request that it is meant for
prompt: {prompt}
checks:
  - tool_called: read
    arguments: {{path: {{contains: {path}}}}}
# A solution. With no --model, it is played through real OpenClaw.
reference:
  - read: {{path: {path}}}
  - reply: I know how to do that.
"""
_TOOL_EVAL = """\
# A start. Write a request as a user would, and check the work that it should lead to.
title: The agent uses a tool of the plugin
prompt: {prompt}
checks:
  - tool_called: {tool}
# A solution. With no --model, it is played through real OpenClaw.
reference:
  - {tool}: {arguments} # Give it arguments that make sense.
  - reply: Done.
"""
_HOOK_EVAL = """\
# A start. Send a message that the plugin acts on, and check what it should lead to.
title: The agent still answers with the plugin installed
prompt: Say hello.
checks:
  - {reply: true, regex: "(?i)hello"}
# A solution. With no --model, it is played through real OpenClaw.
reference:
  - reply: Hello.
"""

_WORKFLOW = """\
name: OpenClaw

on: pull_request

permissions:
  contents: read

defaults:
  run:
    working-directory: <folder>

jobs:
  # This has no keys, so it is safe for any fork.
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r <requirements>
      - name: Check the <noun>
        run: pytest <check> --agent <agent>
<placeholders>
  # To turn this on, set the repository's variable OPENCLAW_MODEL, and put the secrets below in an
  # environment named live-models. It runs a pull request's code with them, so never for a fork.
  compare:
    needs: check
    if: vars.OPENCLAW_MODEL && github.event.pull_request.head.repo.full_name == github.repository
    environment: live-models
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r <requirements>
      - name: Compare the <noun> with the base branch's
        run: >-
          pytest . --agent <agent> --model "$OPENCLAW_MODEL" --openclaw-budget=2
          --openclaw-ab=regression --openclaw-against=HEAD^1
        env:
          OPENCLAW_MODEL: ${{ vars.OPENCLAW_MODEL }}
<secrets>"""


def subject_in(folder: Path) -> Skill | None:
    """The plugin or the skill that this is the folder of."""
    if is_plugin(folder):
        return Plugin.read(folder.resolve())
    return Skill.read(folder.resolve()) if (folder / SKILL_FILE).exists() else None


def first_files(subject: Skill) -> Iterator[tuple[str, Entry | Tree]]:
    """By their paths from its folder."""
    folder = subject.folder
    template = load_agent("basic", folder / AGENT).read_template()
    workspace = {f"workspace/{path}": entry for path, entry in template.items()}
    yield AGENT, {"agent.yaml": _text(_agent(subject)), **workspace}
    written = [*folder.glob(f"evals/{EVALS_FILE}"), *folder.glob("evals/**/case.y*ml")]
    if not (written or evals_above(folder) or (folder / EVALS_FILE).exists()):
        yield "evals/first", {"case.yaml": _text(_first_eval(subject))}
    address = installed_from() or "# Put the git URL of pytest-openclaw here, with a commit."
    yield REQUIREMENTS, _text(f"{address}\n")
    top = next((one for one in (folder, *folder.parents) if (one / ".git").exists()), folder)
    name = "openclaw" if top == folder else f"openclaw-{slug(subject.name)}"
    workflow = _workflow(subject, folder.relative_to(top).as_posix())
    yield os.path.relpath(top / ".github" / "workflows" / f"{name}.yml", folder), _text(workflow)


def installed_from() -> str | None:
    """The requirement that installs this very commit, if it came from a repository."""
    origin = json.loads(distribution("pytest-openclaw").read_text("direct_url.json") or "{}")
    if not (commit := block(origin, "vcs_info").get("commit_id")):
        return None
    return f"pytest-openclaw @ git+{origin['url']}@{commit}"


def variables_of(subject: Skill) -> list[str]:
    """Those that it declares, and in a plugin's code those that are named like keys."""
    if not isinstance(subject, Plugin):
        names = [*required(subject, "env"), subject.metadata.get("primaryEnv")]
    else:
        manifest = subject.source.manifest
        providers = block(manifest, "setup").get("providers") or ()
        lists = [one.get("envVars") for one in providers if isinstance(one, dict)]
        lists += block(manifest, "providerAuthEnvVars").values()
        names = [name for own in lists if isinstance(own, list) for name in own]
        read = re.findall(r"process\.env\.(\w+)", _code(subject))
        names += [name for name in read if may_name_a_secret(name)]
        names += _required_settings(subject).values()
    usable = (name for name in names if isinstance(name, str) and _VARIABLE.fullmatch(name))
    # A sandbox is never given the provider's key.
    return [name for name in dict.fromkeys(usable) if name != OPENROUTER_KEY_ENV]


def _code(plugin: Plugin) -> str:
    files = plugin.files.items()
    return "\n".join(one.text or "" for path, one in files if path.endswith(_SOURCE_ENDINGS))


def _required_settings(plugin: Plugin) -> dict[str, str]:
    """A variable's name for each text that its config must have."""
    schema = block(plugin.source.manifest, "configSchema")
    return {
        key: re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9]+", "_", f"{plugin.name}_{key}").upper()
        for key in map(str, schema.get("required") or ())
        if block(schema, "properties", key).get("type") == "string"
    }


def _agent(subject: Skill) -> str:
    agent: dict[str, Any] = {"description": f"The agent that the {subject.noun} is tested in."}
    if names := variables_of(subject):
        agent["env"] = names
    if isinstance(subject, Plugin):
        entry: dict[str, Any] = {}
        if settings := _required_settings(subject):
            entry["config"] = {key: f"${{{name}}}" for key, name in settings.items()}
        if _CONVERSATION_HOOKS.search(_code(subject)):
            entry["hooks"] = {"allowConversationAccess": True}
        agent |= {"config": {"plugins": {"entries": {subject.name: entry}}}} if entry else {}
    return yaml.safe_dump(agent, sort_keys=False)


def _first_eval(subject: Skill) -> str:
    def quoted(text: str) -> str:
        return json.dumps(re.sub(r"\{+", "{", text), ensure_ascii=False)  # {{ is a placeholder.

    if not isinstance(subject, Plugin):
        prompt = f"I need help with this: {one_line(subject.setting('description'), 300)}"
        return _SKILL_EVAL.format(prompt=quoted(prompt), path=f"{subject.home}/{SKILL_FILE}")
    if not subject.tools:
        return _HOOK_EVAL
    tool = subject.tools[0]
    prompt = f"Try the tool {tool} with any example, and tell me what it says."
    arguments = json.dumps(_example_arguments(subject, tool))
    return _TOOL_EVAL.format(prompt=quoted(prompt), tool=quoted(tool), arguments=arguments)


def _example_arguments(plugin: Plugin, tool: str) -> dict[str, Any]:
    """A guess from its source, since a manifest has no parameters and `init` runs no code."""
    start = rf"""\bname["']?:\s*["'`]{re.escape(tool)}["'`]"""
    found = re.search(rf"{start}.{{0,2000}}?\bparameters\b(.*?)\bexecute\b", _code(plugin), re.S)
    schema = found[1] if found else ""
    needed = " ".join(re.findall(r"required\W+\[(.*?)\]", schema, re.S))
    return {
        name: _EXAMPLES[kind]
        for name, boxed, plain in _PARAMETER.findall(schema)
        if (kind := (boxed or plain).lower()) in _EXAMPLES
        and (boxed or name in re.findall(r"\w+", needed))
    }


def _workflow(subject: Skill, folder: str) -> str:
    names = variables_of(subject)
    placeholders = "".join(f"          {name}: placeholder-for-ci\n" for name in names)
    parts = {
        "folder": json.dumps(folder),
        "requirements": REQUIREMENTS,
        "agent": AGENT,
        "noun": subject.noun,
        "check": PLUGIN_FILE if isinstance(subject, Plugin) else ". --openclaw-dry",
        "placeholders": placeholders and f"        env:\n{placeholders}",
        "secrets": "".join(
            f"          {name}: ${{{{ secrets.{_secret_name(name)} }}}}\n"
            for name in (OPENROUTER_KEY_ENV, *names)
        ),
    }
    return re.sub(r"<(\w+)>", lambda found: parts[found[1]], _WORKFLOW)


def _secret_name(variable: str) -> str:
    """GitHub keeps its own prefix for itself."""
    return re.sub(r"(?i)^GITHUB_(?!TOKEN$)", "GH_", variable)


def next_steps(subject: Skill, *, is_agent_set: bool) -> Iterator[str]:
    """Lines to print after the list of files."""
    if names := variables_of(subject):
        yield f"Set {', '.join(names)}, or its trials are skipped. {AGENT}/agent.yaml lists them."
    if not installed_from():
        yield f"For the workflow, put the git URL of pytest-openclaw in {REQUIREMENTS}."
    yield "This needs no model:"
    yield f"  pytest {shlex.quote(os.path.relpath(subject.folder))}" + (
        "" if is_agent_set else f" --agent {AGENT}"
    )


def _text(content: str) -> Entry:
    return Entry("file", content.encode())
