"""A data set's files as cases: one for each scenario, collected at its questions.json."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field, RootModel

from pytest_openclaw import (
    Agent,
    Case,
    Conversation,
    Entry,
    InputError,
    Prompt,
    Suite,
    SuiteOptionError,
    SuiteOptions,
    Tree,
    inside,
    read_folder,
    read_json,
    tree_digest,
    validate,
)
from pytest_openclaw.extensions.suites.clawarena.recognise import INDEX, QUESTIONS
from pytest_openclaw.extensions.suites.clawarena.rounds import (
    METRICS,
    Round,
    RoundCheck,
    ScenarioRule,
)
from pytest_openclaw.extensions.suites.clawarena.scenario import Edit, Scenario, Updates

Model = TypeVar("Model", bound=BaseModel)

# For each round. The time is upstream's, which has no limit on calls or cost.
_SECONDS, _CALLS, _DOLLARS = 300, 50, 1
# Upstream runs on the user's own Python, so a scenario declares none of the libraries that it uses.
_LIBRARIES = {
    name: name for name in ("matplotlib", "numpy", "pandas", "pytest", "scipy", "seaborn")
}
_LIBRARIES |= {"sklearn": "scikit-learn", "yaml": "pyyaml"}
# A new session that is given no channel has the one in its name.
_CHANNELS = ("feishu", "slack", "discord", "telegram")


class Listing(BaseModel):
    """A scenario in tests.json."""

    id: str
    eval: str | None = None
    desc: str = ""


class DataSet(BaseModel):
    """tests.json."""

    eval_dir: str = "eval"
    frameworks: dict[str, dict[str, Any]]
    tests: list[Listing]
    metaclaw: dict[str, Any] = {}
    mm_metaclaw: dict[str, Any] = {}

    @property
    def notes(self) -> tuple[str, ...]:
        has_proxy = self.metaclaw.get("enabled") or self.mm_metaclaw.get("enabled")
        return ("ClawArena: the MetaClaw proxy is not started here.",) if has_proxy else ()


class AgentFiles(BaseModel):
    """A scenario's entry under `agents` in the manifest."""

    agent_id: str | None = None
    session: str = "main"
    history_sessions: list[str] = []
    workspace: str


class Update(BaseModel):
    """An entry under `updates` in the manifest."""

    type: Literal["session", "workspace", "group"]
    dir: str = ""
    files: list[Edit | str] = []
    children: list[str] = []


class DataManifest(BaseModel):
    """openclaw/manifest.json. A scenario's own entries are checked when it is loaded."""

    config_file: str = "config/openclaw.json"
    state_dir: str = "state"
    agents: dict[str, Any]
    updates: dict[str, dict[str, Any]] = {}


class ListedSession(BaseModel):
    """An entry of sessions.json."""

    name: str = Field(alias="sessionId")
    channel: str | None = None


class Questions(BaseModel):
    """questions.json."""

    rounds: list[Round] = Field(min_length=1)


class UpstreamConfig(BaseModel):
    """The parts of upstream's openclaw.json that are not about its model, paths or logging."""

    tools: dict[str, Any] = {}
    agents: dict[str, Any] = {}

    def as_agent(self) -> Agent:
        defaults = {k: v for k, v in self.agents.get("defaults", {}).items() if k == "compaction"}
        defaults["skills"] = (self.agents.get("list") or [{}])[0].get("skills", [])
        config = {"tools": self.tools, "agents": {"defaults": defaults}}
        return Agent(name="clawarena", config=json.loads(json.dumps(config)))


def load(path: Path, top: Path, options: SuiteOptions) -> list[Case] | None:
    """`path` is a questions.json, or the index, which is only checked."""
    data_set = _read_shared(DataSet, top / INDEX)
    files = [top / data_set.eval_dir / (one.eval or one.id) / QUESTIONS for one in data_set.tests]
    if "manifest" not in data_set.frameworks.get("openclaw", {}):
        raise SuiteOptionError(f"{top / INDEX} names no manifest for openclaw in `frameworks`.")
    if path == top / INDEX and (missing := [file for file in files if not file.exists()]):
        raise ValueError(f"it lists a scenario whose {missing[0].relative_to(top)} is missing.")
    own = [one for one, file in zip(data_set.tests, files, strict=True) if file == path]
    return [ScenarioLoader(top, data_set, one, path).case(options) for one in own] or None


def _read_shared(model: type[Model], path: Path) -> Model:
    try:
        return validate(model, read_json(path), path)
    except InputError as error:
        raise SuiteOptionError(str(error)) from None


class ScenarioLoader:
    """Reads one scenario. A ValueError becomes the collection error of its questions.json."""

    def __init__(self, top: Path, data_set: DataSet, listing: Listing, path: Path) -> None:
        self.top, self.data_set, self.listing, self.path = top, data_set, listing, path
        self.file = inside(top, top / data_set.frameworks["openclaw"]["manifest"], top / INDEX)
        self.manifest = _read_shared(DataManifest, self.file)
        if listing.id not in self.manifest.agents:
            raise ValueError(f"{self.file.name} has no {listing.id} under `agents`.")
        self.files = validate(AgentFiles, self.manifest.agents[listing.id], self.file)
        self.agent_id = self.files.agent_id or listing.id
        updates = self.manifest.updates.get(listing.id, {})
        self.updates = {name: validate(Update, one, self.file) for name, one in updates.items()}
        self.sessions: dict[str, Entry] = {}
        """Their files, as the updates so far have left them."""
        self.channels: dict[str, str | None] = {}

    def case(self, options: SuiteOptions) -> Case:
        top, name = self.top, self.listing.id
        rounds = validate(Questions, read_json(self.path), self.path).rounds
        if len({one.id for one in rounds}) < len(rounds):
            raise ValueError("two rounds have the same id.")
        config = inside(top, self.file.parent / self.manifest.config_file, self.file)
        try:
            parts = self._parts(rounds)
        except FileNotFoundError as error:
            parts = {"skip": str(error)}
        return Case(
            id=f"{top.name}/{name}",
            title=self.listing.desc or name,
            turns=tuple(Prompt(prompt=one.prompt) for one in rounds),
            timeout=_SECONDS * len(rounds),
            max_calls=_CALLS * len(rounds),
            rule=ScenarioRule(pass_mark=1 if options.pass_mark is None else options.pass_mark),
            suite=Suite(
                name="ClawArena" if top.name == "clawarena" else f"ClawArena ({top.name})",
                agent=_read_shared(UpstreamConfig, config).as_agent(),
                metrics=METRICS,
                notes=self.data_set.notes,
                trial_budget=max(_DOLLARS * len(rounds), 5),
                folder=top / self.data_set.eval_dir,
                patterns=(f"*/{QUESTIONS}",),
                position=self.data_set.tests.index(self.listing),
            ),
            **parts,
        )

    def _parts(self, rounds: list[Round]) -> dict[str, Any]:
        """The fields of the case that need other files, any of which may be missing."""
        tests = [test for one in rounds for test in one.commands.values()]
        for test in tests:
            test.command = re.sub(
                r"\$\{(agent|test)_id\}", shlex.quote(self.listing.id), test.command
            )
        commands = "\n".join(test.command for test in tests)
        if "${state_dir}" in commands:
            return {"skip": "a grader reads OpenClaw's state folder"}
        graders, workspace = self._graders(commands), self._named(self.files.workspace)
        shared = {"graders": graders, "graders_digest": tree_digest(graders)}
        scenario = Scenario(
            sessions=self._earlier_sessions(),
            rounds=[(self._before(one), RoundCheck(round=one, **shared)) for one in rounds],
        )
        libraries = _libraries(commands, read_folder(workspace))
        return {
            "seed_folder": workspace,
            "needs": ("python3",) if tests else (),
            "packages": {"pip": libraries} if libraries else None,
            "extensions": (scenario,),
        }

    def _named(self, name: str) -> Path:
        """A path that the manifest gives."""
        if not (path := inside(self.top, self.file.parent / name, self.file)).exists():
            raise FileNotFoundError(f"{self.file.name} names {name}, which is missing.")
        return path

    def _graders(self, commands: str) -> Tree:
        folder = inside(self.top, self.top / self.data_set.eval_dir, self.top / INDEX)
        named = re.findall(r"\$\{eval_dir\}/([\w./-]+)", commands)
        if missing := [name for name in named if not (folder / name).exists()]:
            raise FileNotFoundError(f"the grader {folder.name}/{missing[0]} is missing.")
        tops = {name.split("/")[0] for name in named}
        return read_folder(
            folder,
            lambda one: one.name == QUESTIONS or (one.parent == folder and one.name not in tops),
        )

    def _earlier_sessions(self) -> list[Conversation]:
        """The one that the rounds continue is last."""
        folder = self.file.parent / self.manifest.state_dir / "agents" / self.agent_id / "sessions"
        self.sessions = dict(read_folder(inside(self.top, folder, self.file)))
        index = folder / "sessions.json"
        node = read_json(index) if index.exists() else {}
        listed = validate(RootModel[dict[str, ListedSession]], node, index).root
        channels = self.channels = {one.name: one.channel for one in listed.values()}
        for name in [*channels, *self.files.history_sessions]:
            if name not in channels or f"{name}.jsonl" not in self.sessions:
                raise FileNotFoundError(f"the session {name} is missing from {folder}.")
        channels[self.files.session] = channels.pop(self.files.session, None)
        return [
            Conversation(name, self._messages(f"{name}.jsonl"), channel)
            for name, channel in channels.items()
        ]

    def _messages(self, file: str) -> list[dict[str, Any]]:
        messages = []
        text = self.sessions.get(file, Entry("file")).text or ""
        for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
            event = line.lstrip("\ufeff").strip()  # An appended file brings its own BOM.
            try:
                if event and (message := json.loads(event).get("message")):
                    messages.append({"role": message["role"], **message})
            except (ValueError, LookupError, AttributeError, TypeError):
                problem = "should be one JSON object, whose message has a role"
                raise ValueError(f"line {number} of the session {file} {problem}.") from None
        return messages

    def _before(self, one: Round) -> Updates:
        made = Updates()
        for update in (leaf for id in one.update_ids for leaf in self._updates_for(str(id))):
            sources = read_folder(self._named(update.dir))
            for edit in (Edit(name=e) if isinstance(e, str) else e for e in update.files):
                source, target = sources.get(edit.name), edit.target or edit.name
                if not source and edit.action != "delete":
                    raise FileNotFoundError(f"the update {update.dir} has no {edit.name}.")
                if {"", ".", ".."} & set(target.split("/")):
                    raise ValueError(f"the update {update.dir} cannot write to {target}.")
                edit.apply(None, source := source or Entry("file"))  # Fails on a wrong range.
                if update.type == "workspace":
                    made.files.append((target, edit, source))
                elif edited := edit.apply(self.sessions.get(target), source):
                    made.sessions.append(self._changed(target, edited, edit.channel))
        return made

    def _changed(self, file: str, edited: Entry, channel: str | None) -> Conversation:
        old = self._messages(file)
        self.sessions[file] = edited
        new, name = self._messages(file), file.removesuffix(".jsonl")
        named = (one for one in _CHANNELS if one in name.lower())
        channel = self.channels.setdefault(name, channel or next(named, None))
        if new[: len(old)] == old:
            return Conversation(name, new[len(old) :], channel)
        return Conversation(name, new, channel, replaces=True)

    def _updates_for(self, id: str, within: Sequence[str] = ()) -> Iterator[Update]:
        """The ids 2, U2 and upd2 stand for upd2 and all upd2_*."""
        names = [id] if id in self.updates else []
        if not names and (short := re.fullmatch(r"(?:[Uu]|upd)?(\d+)", id.strip())):
            names = [name for name in self.updates if re.match(rf"upd{int(short[1])}(_|$)", name)]
        if not names:
            raise ValueError(f"{self.file.name} has no update {id} for {self.listing.id}.")
        for name in (name for name in names if name not in within):
            if (update := self.updates[name]).type != "group":
                yield update
            for child in update.children:
                yield from self._updates_for(child, [*within, name])


def _libraries(commands: str, workspace: Tree) -> list[str]:
    code = [commands, *(one.text or "" for path, one in workspace.items() if path.endswith(".py"))]
    imported = set(re.findall(r"\b(?:import|from) (\w+)", "\n".join(code)))
    return [package for module, package in _LIBRARIES.items() if module in imported]
