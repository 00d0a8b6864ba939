"""A recording's stored form, `<folder>/<contestant>/<case>/<trial>.json`. It holds no real path."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from pytest_openclaw.cases.case import Case
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import Verdict
from pytest_openclaw.core.record import Environment, Fingerprints, Slot
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.text import digest, slug
from pytest_openclaw.core.trajectory import MAIN_AGENT, Limit
from pytest_openclaw.core.workspace import Entry, Tree, changed_paths, describe, find, resolve
from pytest_openclaw.grading.documents import read_documents, without_secrets
from pytest_openclaw.grading.judge_request import Rubric
from pytest_openclaw.network.protocols.base import ModelRequest
from pytest_openclaw.network.relay import AttemptContext, Exchange
from pytest_openclaw.openclaw.config import ModelConfig
from pytest_openclaw.openclaw.roster import Roster
from pytest_openclaw.results.store import case_folder, read_model, write_whole
from pytest_openclaw.run.http_recording import RecordedHttp, writes_to_mocks
from pytest_openclaw.run.volatile import Period, Value, mask, with_placeholders

# The workspace files that OpenClaw puts in the model's prompt, where no tool result shows them.
_IN_THE_PROMPT = re.compile(
    r"(AGENTS|SOUL|IDENTITY|USER|TOOLS|MEMORY|BOOTSTRAP|HEARTBEAT|(.*/)?skills/.*/SKILL)\.md"
)
_JOB = re.compile(r"\[cron:[\w-]+ ([^\]\n]*)\]")
JOB = "job"
_SUB_AGENT_TASK = re.compile(r"\[Subagent Task\](.*?)(?:\n\nRuntime: |\Z)", re.DOTALL)

_OPENING = 60

SIDE = "side"
"""How the speaker of a side call begins."""
WITHOUT_TOOLS = "openclaw"
"""The speaker of an agent that has no tools. The earliest recordings have summaries under it."""

ENDED_AT = "ended_at"
"""The probe in which an extension may keep the time. A replay gets the recorded trial's."""


class RecordedMessage(BaseModel):
    """A message that the user sent."""

    text: str
    new_conversation: bool = False
    is_scheduled: bool = False
    """Whether it is the turn of a job or a heartbeat."""
    inputs: dict[str, str] = {}
    """As the recording's own, for files that a test wrote since the last message."""


class RecordedCall(BaseModel):
    """A tool call that the model made, and the result that it got."""

    name: str
    arguments: str
    """As the model wrote them, valid or not."""
    quirks: dict[str, Any] = {}
    """How the provider spelled it, where that may make OpenClaw drop it."""
    result: list[str] | None = None
    """By line, for the sake of diffs."""


class RecordedStep(BaseModel):
    """One reply of the model."""

    speaker: str = "agent"
    """Sub-agents run side by side, so each speaker's steps are played in their own order."""
    text: str = ""
    tool_calls: list[RecordedCall] = []
    finish_reason: str | None = None
    tokens: tuple[int, int] = (0, 0)
    """Input and output. OpenClaw goes by them to summarise a long conversation."""
    rejected: Literal["context", "refusal"] | None = None
    at: datetime | None = None
    """What the case's clock showed, if it has one."""


class Recording(BaseModel):
    """All that is needed to play one trial again without its model or judge."""

    format_version: Literal[1]
    label: str
    model: str
    agent: str
    context_window: int
    max_tokens: int | None
    images: bool
    own_provider: ModelConfig | None = None
    """Unless it was a compatible endpoint. OpenClaw's tools depend on the provider and model."""
    openclaw_version: str | None
    environment: Environment | None = None
    fingerprints: Fingerprints | None = None
    """With `environment`, what the recorded trial ran under. None in the earliest recordings."""
    edition: str | None = None
    """Of a case with variants: the digest of the seed."""
    inputs: dict[str, str]
    """A digest of each thing that the model was shown and that no tool result would reveal."""
    prompt_sections: dict[str, str]
    """A digest of each section of OpenClaw's own prompt."""
    messages: list[RecordedMessage]
    steps: list[RecordedStep]
    persona_answers: list[str] | None = None
    """None in the earliest recordings, whose questions were all dismissed."""
    http: RecordedHttp | None = None
    """None in the earliest recordings, whose replays reach the network."""
    stopped: Limit | None = None
    recorded: Period | None = None
    """When the trial ran. None in the earliest recordings."""
    clock_start: datetime | None = None
    """Only of a case that has a clock."""
    trials: int | None = None
    """How many its run had of each case. None in the earliest recordings."""
    ended_at: float | None = None
    """Only of a case whose grade depends on it."""
    score: float | None = None
    """Only of an A/B trial."""
    verdicts: dict[str, Verdict] = {}
    """By a digest of the criteria and the evidence."""
    judged_values: dict[str, list[str]] = {}
    """By the same digests: the dates and ids in the judged files, which the digests leave out."""
    verdict_key_version: Literal[1, 2] = 1
    """From 2, those digests cover documents, images and what was done in the services."""


def recording_file(folder: Path, slot: Slot) -> Path:
    return folder / slug(slot.contestant) / case_folder(slot) / f"{slot.trial}.json"


def recorded_trials(folder: Path) -> int:
    """How many a case's folder has, less those left over from an earlier run with more trials."""
    files = [file for file in folder.glob("*.json") if file.stem.isdecimal()]
    highest = max((int(file.stem) for file in files), default=0)
    recordings = filter(None, (read_model(file, Recording) for file in files))
    counts = [(one.recorded.end, one.trials) for one in recordings if one.recorded and one.trials]
    return min(highest, max(counts)[1]) if counts else highest


def first_recordings(folder: Path) -> Iterator[Recording]:
    """One of each contestant's."""
    for own in sorted(folder.glob("*/")):
        readable = filter(None, (read_model(f, Recording) for f in sorted(own.rglob("*.json"))))
        yield from islice(readable, 1)


def messages_of(context: AttemptContext, scrub: Callable[[str], str]) -> list[RecordedMessage]:
    return [
        RecordedMessage(
            text=scrub(with_placeholders(turn.prompt, context.places)),
            new_conversation=turn.new_conversation,
            is_scheduled=turn.started_by in ("job", "heartbeat"),
            inputs=prompt_files(context.edits.get(number, {})),
        )
        for number, turn in enumerate(context.trajectory.turns, start=1)
    ]


def speaker_of(request: ModelRequest, places: Mapping[str, str]) -> str:
    def steady(text: str) -> str:
        return mask(with_placeholders(text, places))[0]

    if request.is_side:  # Each kind opens with words of its own.
        return f"{SIDE} {_short(steady(request.system or request.first_message)[:_OPENING])}"
    if not request.tools:
        return WITHOUT_TOOLS
    if job := _JOB.search(request.first_message):  # Those that are due together run side by side.
        return f"{JOB} {job[1]}"
    if task := _SUB_AGENT_TASK.search(request.first_message):
        return f"sub-agent {_short(steady(task[1]))}"
    return "agent" if request.agent in (None, MAIN_AGENT) else f"agent {request.agent}"


def inputs_of(seed: Tree, config: Mapping[str, Any], case: Case | None = None) -> dict[str, str]:
    offered = case and case.tools and [case.tools.schemas(), case.tools.opening]
    tools = {"the case's tools": _short(offered)} if offered else {}
    user = {"the case's user": _short(rules)} if (rules := case and case.user.inputs()) else {}
    roster, files = Roster.of(config), prompt_files(seed)
    for folder in filter(None, map(roster.folder, roster.ids)):
        own = {
            p.removeprefix(f"{folder}/"): e for p, e in seed.items() if p.startswith(f"{folder}/")
        }
        files |= {f"{folder}/{path}": short for path, short in prompt_files(own).items()}
    unseen = {
        "the history": case and [message.inputs(case) for message in case.history],
        "the attachments": case
        and [e.inputs(case) for e in case.turns if getattr(e, "attach", ())],
    }
    files |= {name: _short(told) for name, told in unseen.items() if told}
    return {"the agent's config": _short(config), **tools, **user, **files}


def prompt_files(tree: Tree) -> dict[str, str]:
    """By the path that OpenClaw opens, which may go through a link."""
    links = {path: resolve(tree, path) for path, entry in tree.items() if entry.kind == "link"}
    linked = [
        link + path.removeprefix(target)
        for link, target in links.items()
        for path in tree
        if target and path.startswith(f"{target}/")
    ]
    return {
        path: _short(entry.text)
        for path in sorted({*tree, *linked})
        if _IN_THE_PROMPT.fullmatch(path) and (entry := find(tree, path))
    }


def prompt_sections(prompt: str, places: Mapping[str, str]) -> dict[str, str]:
    """Less the last, which names the model and how hard it thinks."""
    sections = re.split(r"(?m)^## ", mask(with_placeholders(prompt, places))[0])
    named = {section.partition("\n")[0][:60]: _short(section.strip()) for section in sections}
    return {name: value for name, value in named.items() if name != "Runtime"}


def verdict_key(
    case: Case, rubric: Rubric, evidence: Evidence, places: Mapping[str, str], version: int
) -> tuple[str, list[Value]]:
    """A digest of the criteria and the judged files, and the dates and ids that it leaves out.

    Of what a judge sees, a replay has already compared all but the files and the services.
    """
    paths = sorted({*case.outputs, *changed_paths(evidence.seed, evidence.workspace)})
    paths = [path for path in paths if not {"__pycache__", ".git"} & set(path.split("/"))]
    values: list[Value] = []

    def steady(text: str) -> str:
        masked, found = mask(with_placeholders(text, places), case.masks)
        values.extend(found)
        return masked

    contents = {path: _content(evidence.workspace.get(path)) for path in paths}
    if version > 1:
        contents |= _documents(evidence, paths)
        for step, _, left in evidence.overwritten():
            contents |= {f"/{step}/{path}": _content(entry) for path, entry in left.items()}
        if history := evidence.services:
            contents["/services"] = "\n".join(one.describe() for one in history.log if one.act)
    if writes := writes_to_mocks(evidence.requests):
        contents["/requests"] = writes
    if evidence.chats:  # Less OpenClaw's own messages, which hold random codes.
        called = {call.turn for call in evidence.trajectory.calls}
        told = (one for one in evidence.chats.delivered if one.turn in called and not one.is_form)
        contents["/chats"] = "\n".join(f"{one.chat}: {one.text}" for one in told)
    files = [[steady(path), content and steady(content)] for path, content in contents.items()]
    return _short([rubric.model_dump(mode="json"), len(evidence.trajectory.turns), files]), values


def _documents(evidence: Evidence, paths: list[str]) -> Iterator[tuple[str, str]]:
    """Each document's text, since its bytes hold the time of saving, and each image's digest."""
    files = {path: evidence.workspace[path].data for path in paths if path in evidence.workspace}
    for path, document in read_documents(files, max_images=0).items():
        if document.kind == "image":
            yield path, _short(files[path].hex())
        elif text := without_secrets(document, files[path], evidence.probes, Secrets()).text:
            yield path, text


def _content(entry: Entry | None) -> str | None:
    if entry and entry.text is None:
        return describe(entry)
    return entry.text if entry else None


def _short(value: Any) -> str:
    return digest(value)[:12]


def step_of(
    exchange: Exchange, places: dict[str, str], scrub: Callable[[str], str]
) -> RecordedStep:
    def lines(result: str) -> list[str]:
        return scrub(with_placeholders(result, places)).split("\n")  # A secret can span lines.

    speaker = speaker_of(exchange.opening, places)
    if isinstance(answer := exchange.answer, str):
        return RecordedStep(speaker=speaker, rejected=answer)
    completion, call = answer
    own_calls = [one for one in call.tool_calls if one.cell is None]
    tool_calls = [
        RecordedCall(
            name=raw.name,
            arguments=with_placeholders(raw.arguments, places),
            quirks=raw.quirks,
            result=None if seen.result is None else lines(seen.result),
        )
        for raw, seen in zip(completion.tool_calls, own_calls, strict=True)
    ]
    is_usual = completion.finish_reason == completion.usual_finish
    return RecordedStep(
        speaker=speaker,
        text=with_placeholders(completion.text, places),
        tool_calls=tool_calls,
        tokens=exchange.tokens,
        at=exchange.at,
        finish_reason=None if is_usual else completion.finish_reason,
    )


def write_recording(file: Path, recording: Recording) -> None:
    content = recording.model_dump(mode="json", exclude_defaults=True)
    write_whole(file, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
