"""Whether an upgrade of OpenClaw is safe for an agent, from what was found on both versions.

Only what worked before and fails afterwards is broken. What could not be tried, and what a model
may or may not cope with, needs a live run. The rest is listed, and decides nothing.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import indent
from typing import Any, Literal

from pydantic import BaseModel

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.core.record import Record, Slot
from pytest_openclaw.core.text import block, counted, first_few, one_line
from pytest_openclaw.core.trajectory import Trajectory
from pytest_openclaw.core.workspace import Tree
from pytest_openclaw.extensions.importing.addons import installed_plugins
from pytest_openclaw.extensions.importing.installation import Installation
from pytest_openclaw.extensions.importing.report import CHANNELS, ImportReport
from pytest_openclaw.extensions.importing.survey import Survey
from pytest_openclaw.network.script import OTHER_NAMES
from pytest_openclaw.openclaw.cron import is_openclaws_own
from pytest_openclaw.openclaw.loading import NOT_FOUND, Loaded, enabled_servers
from pytest_openclaw.results.summary import departure, expectations
from pytest_openclaw.run.other_version import WORKED
from pytest_openclaw.run.recording import prompt_files

UpgradeVerdict = Literal["safe", "broken", "needs a live run"]

_NO_SUCH_CALL = re.compile(
    r'Validation failed for tool "|\ATool \S+ not found\Z|Unknown tool id: |Invalid arguments for '
)


class PlayPlan(BaseModel):
    """What one pytest process of an upgrade check is to play."""

    options: dict[str, Any]
    """As `parse_options` takes them."""
    agent: Path
    config: dict[str, Any]
    """In place of the agent's own."""
    only: list[Slot] | None = None


@dataclass(frozen=True)
class Played:
    """A reference or a recording, as it went on one version."""

    record: Record
    trajectory: Trajectory | None = None

    @property
    def name(self) -> str:
        who, case = self.record.contestant, self.record.case.id
        if not who.is_replayed:
            return f"The reference of {case}"
        return f"The recording of {case} ({who.label}, trial {self.record.trial})"

    @property
    def passed(self) -> bool:
        return self.record.outcome == "passed"

    @property
    def failed_checks(self) -> list[str]:
        """Empty unless it was played to its end and graded."""
        if departure(self.record) or self.record.outcome != "failed":
            return []
        failed = [one.text for one in expectations(self.record) if not one.passed]
        return failed or [self.record.reason or ""]

    @property
    def why(self) -> str:
        failed = (f"{x.text}: {x.evidence}" for x in expectations(self.record) if not x.passed)
        return one_line(departure(self.record) or next(failed, self.record.reason or ""), 600)

    @property
    def refused_tools(self) -> set[str]:
        """Those that OpenClaw does not have, or that take other arguments."""
        calls = self.trajectory.tool_calls if self.trajectory else ()
        return {one.name for one in calls if _NO_SUCH_CALL.search((one.result or "")[:300])}

    @property
    def has_new_error(self) -> bool:
        """Whether a call fails that worked when it was recorded."""
        checks = self.record.grade.checks if self.record.grade else ()
        return any(one.expected == WORKED for check in checks for one in check.findings)


@dataclass
class UpgradeReport:
    """The findings of an upgrade check, by topic, and the reasons for its verdict."""

    old: str
    new: str
    topics: dict[str, list[str]] = field(default_factory=dict)
    broken: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    passed: int = 0
    evidence: str = ""
    """The folder of the trials that were played."""

    @property
    def verdict(self) -> UpgradeVerdict:
        if self.broken:
            return "broken"
        return "safe" if self.passed and not self.doubts else "needs a live run"

    def lines(self) -> Iterator[str]:
        for topic, lines in self.topics.items():
            yield from (topic, *(indent(line, "  ") for line in lines), "")
        yield from (f"The trials are in {self.evidence}.", "") if self.evidence else ()
        yield f"OpenClaw {self.old} to {self.new}: {self.verdict}"
        reasons = self.broken or self.doubts
        if not reasons and self.passed:
            reasons = [
                "All that loaded still loads, and the references and recordings that passed still "
                "pass. No model was asked."
            ]
        nothing = "No reference or recording passed, so nothing shows that the agent does its work."
        yield from map(_bullet, reasons or [nothing])
        if self.broken and self.doubts:
            yield "These also need a live run:"
            yield from map(_bullet, self.doubts)

    def note(self, topic: str, *lines: str) -> None:
        self.topics.setdefault(topic, []).extend(lines)

    def add_left_out(self, installation: Installation, copy: Agent) -> None:
        """What an installation runs and its copy does not."""
        config, plugins = installation.config, installed_plugins(installation, ImportReport())
        copied = copy.config
        servers = [name for name in enabled_servers(config) if name not in enabled_servers(copied)]
        parts = [f"The MCP server {name}" for name in servers]
        parts += [f"The plugin {id}" for id, one in plugins.items() if one.why_left_out == CHANNELS]
        self.doubts += [
            f"{one_line(part)} is not in the copy, and was not tried." for part in parts
        ]
        jobs = [job for job in installation.stored.jobs if not is_openclaws_own(job)]
        if lacking := len(jobs) - len(copy.jobs):
            self.doubts.append(f"The copy lacks {counted(lacking, 'job')}. An import says why.")
        channels = block(config, "channels")
        for name in sorted(channels.keys() - {"telegram", "defaults", "modelByChannel"}):
            if block(channels, name).get("enabled") is not False:
                said = f"The channel {one_line(name)} is not in the copy"
                self.doubts.append(f"{said}, so it is not known whether its settings still load.")

    def add_migration(self, before: Any, after: Any, changes: Sequence[str]) -> None:
        self.note("Config", *(changes or ["The migration changes nothing."]))
        if dropped := _dropped_settings(before, after):
            self.doubts.append(f"The migration drops {', '.join(dropped)}.")

    def add_surveys(self, old: Survey, new: Survey, workspace: Tree) -> None:
        if new.failure:
            self.broken.append(f"The agent does not start on {self.new}. {new.failure}")
            return
        self.note("Config", f"It loads on {self.old} and on {self.new}.")
        before, after = ({(p.kind, p.name): p for p in one.parts} for one in (old, new))
        # Where one was not installed, its id is not known.
        keys = [k for k in before | after if k in after or k[0] != "plugin" or not new.uninstalled]
        lines = [self._compare_part(before.get(k), after.get(k), old.installed) for k in keys]
        for name, cause in new.uninstalled.items():
            said = f"The plugin {one_line(name)} cannot be installed on {self.new}"
            if name in old.uninstalled:
                self.doubts.append(f"{said}, nor on {self.old}:\n{cause}")
            else:
                self.broken.append(f"{said}:\n{cause}")
            lines.append(f"{said}.")
        self.note("Plugins, MCP servers, skills, hooks and jobs", *(lines or ["It has none."]))
        self._compare_tools(old, new, workspace)
        changed = [n for n in old.sections if new.sections.get(n) not in (None, old.sections[n])]
        lines = [*_difference(old.sections, new.sections), *_listed("Changed", changed)]
        self.note("Sections of the prompt", *(lines or ["None has changed."]))
        if lines := _difference(old.shipped_skills, new.shipped_skills):
            self.note("Skills that come with OpenClaw or a plugin", *lines)

    def _compare_part(self, old: Loaded | None, new: Loaded | None, own: Collection[str]) -> str:
        part = old or new
        assert part
        title = one_line(f"The {part.kind} {part.name}")
        # A plugin with one fault may still do most of its work.
        lost = _registered(old) - _registered(new)
        if not old or (old.problems and not lost):
            if new and not new.problems:
                return f"{title} loads only on {self.new}."
            # A skill or hook that lacks a program is switched off. The others are meant to run.
            problem = (new or part).problems[0]
            if not problem.startswith("it lacks "):
                self.doubts.append(f"{title} loads on neither version in the copy: {problem}")
            return f"{title} loads on neither version: {problem}"
        problems = new.problems if new else ["OpenClaw does not find it."]
        if lost and not problems:
            problems = [f"it has lost {', '.join(sorted(lost))}."]
        if not problems:
            return f"{title} loads on both."
        if problems[0] == NOT_FOUND and part.name not in own:
            self.doubts.append(f"{title} does not come with {self.new}, and has to be installed.")
            return f"{title} does not come with {self.new}."
        cause = "\n".join(problems)
        self.broken.append(f"{title} loads on {self.old}, and fails on {self.new}: {cause}")
        return f"{title} fails on {self.new}."

    def _compare_tools(self, old: Survey, new: Survey, workspace: Tree) -> None:
        renamed = {
            name: other
            for name, other in OTHER_NAMES.items()
            if name in old.tools and name not in new.tools and other in new.tools
        }
        before = {name: old.tools[name] for name in old.tools if name not in renamed}
        after = {name: new.tools[name] for name in new.tools if name not in renamed.values()}
        kept = [name for name in before if name in after]
        changed = [n for n in kept if (then := before[n]) and set(then) != set(after[n] or then)]
        moved = (new.deferred - old.deferred).intersection(kept)
        lines = [
            *_difference(before, after),
            *_listed("Renamed", (f"{name} to {other}" for name, other in renamed.items())),
            *_listed("With other arguments", changed),
            *_listed("Moved behind tool_call", moved),
        ]
        self.note("Tools", *(lines or ["None has changed."]))
        own = {tool for part in old.parts for tool in part.tools}
        for tool in sorted(before.keys() - after.keys()):
            if tool in own:
                if any(tool in part.tools and not part.problems for part in new.parts):
                    self.broken.append(f"The model is not offered {tool} on {self.new}.")
            elif files := _files_that_name(tool, workspace):
                self.doubts.append(f"The tool {tool} is gone, and {first_few(files)} names it.")

    def add_trials(self, new: Sequence[Played], old: Sequence[Played]) -> None:
        """`old` has those that did not pass on the new version."""
        earlier = {one.record.slot: one for one in old}
        passing = {one.record.case.id for one in new if one.passed}
        lines = []
        for now in new:
            then = earlier.get(now.record.slot)
            self.passed += now.passed
            lines.append(f"{now.name}: {self._compare_trial(now, then, passing)}.")
        if lines:
            self.note("References and recordings", *lines)

    def _compare_trial(self, now: Played, then: Played | None, passing: Collection[str]) -> str:
        if now.passed:
            return f"passes on {self.new}"
        if not (then and then.passed):
            if then and now.failed_checks and now.failed_checks == then.failed_checks:
                return "fails in the same way on both versions"
            # A reference that only a judge can score is skipped, while its recording is played.
            if not (now.record.outcome == "skipped" and now.record.case.id in passing):
                self.doubts.append(f"{now.name} passes on neither version: {now.why}")
            return "passes on neither version"
        said = f"{now.name} passes on {self.old}"
        if refused := sorted(now.refused_tools - then.refused_tools):
            self.doubts.append(
                f"{said}, but {self.new} does not take its call of {', '.join(refused)}. A model "
                "may find another way."
            )
        elif now.failed_checks or now.has_new_error:
            self.broken.append(f"{said}, and fails on {self.new}: {now.why}")
            return f"fails on {self.new}"
        else:
            self.doubts.append(f"{said}, and cannot be played to its end on {self.new}: {now.why}")
        return f"goes otherwise on {self.new}"


def _registered(part: Loaded | None) -> set[str]:
    return {*part.tools, *part.hooks, *part.commands} if part else set()


def _bullet(reason: str) -> str:
    return f"- {indent(reason, '  ').lstrip()}"


def _listed(what: str, names: Iterable[str]) -> list[str]:
    listed = ", ".join(one_line(name, 60) for name in sorted(names))
    return [f"{what}: {listed}"] if listed else []


def _difference(old: Iterable[str], new: Iterable[str]) -> list[str]:
    return [*_listed("Gone", {*old} - {*new}), *_listed("New", {*new} - {*old})]


def _files_that_name(tool: str, workspace: Tree) -> list[str]:
    """A name that is also a word, such as image, counts only as code or before "tool"."""
    name = re.escape(tool)
    pattern = rf"\b{name}\b" if "_" in tool else rf"`{name}`|\b{name} tool\b"
    texts = {path: entry.text or "" for path, entry in workspace.items()}
    return [path for path in prompt_files(workspace) if re.search(pattern, texts.get(path, ""))]


def _dropped_settings(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """Those that are gone, unless a new or changed setting has their value, as after a move.

    Any two switches may be equal, so one has moved only if it keeps its name or its section.
    """
    old, new = dict(_settings(before)), dict(_settings(after))
    added = [path for path, value in new.items() if path not in old or old[path] != value]
    dropped = []
    for path in (path for path in old if path not in new):
        same = [one for one in added if new[one] == old[path]]
        if isinstance(old[path], bool):
            section, _, name = path.rpartition(".")
            same = [one for one in same if one.startswith(section) or one.endswith(f".{name}")]
        if same:
            added.remove(same[0])
        else:
            dropped.append(path)
    return dropped


def _settings(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if f"{prefix}{key}" == "agents.list":  # As the migration spells it.
            for entry in value:
                own = {name: one for name, one in entry.items() if name != "id"}
                yield from _settings(own, f"agents.entries.{entry['id']}.")
        elif isinstance(value, Mapping):
            yield from _settings(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
