"""`pytest-openclaw upgrade-check`: is an upgrade of OpenClaw safe for this agent?"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_openclaw.cases.agent import Agent, load_agent
from pytest_openclaw.cases.recognise import files_named
from pytest_openclaw.cli import add_results_option, command_parser, user_path
from pytest_openclaw.core.errors import InputError, TrialError
from pytest_openclaw.core.parsing import located, shown
from pytest_openclaw.core.record import Slot
from pytest_openclaw.core.text import printable
from pytest_openclaw.core.trajectory import Trajectory
from pytest_openclaw.extensions.importing.agent import gather
from pytest_openclaw.extensions.importing.doctor import migrate
from pytest_openclaw.extensions.importing.folder import read_record, write_agent
from pytest_openclaw.extensions.importing.installation import find_installation
from pytest_openclaw.extensions.importing.survey import spec_on, survey
from pytest_openclaw.extensions.importing.upgrade import Played, PlayPlan, UpgradeReport
from pytest_openclaw.network.keys import names_of, placeholder
from pytest_openclaw.openclaw.driver import log_tail
from pytest_openclaw.results.pooling import agent_folder
from pytest_openclaw.results.store import Store, read_model
from pytest_openclaw.run.options import parse_options, read_version
from pytest_openclaw.run.recording import first_recordings
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.settings import PINNED_VERSION, REFERENCE
from pytest_openclaw.sandbox.backend import SandboxUnavailable
from pytest_openclaw.sandbox.install import release_of

# 2 is argparse's, and 4 is for input that cannot be used.
_EXIT_CODES = {"safe": 0, "broken": 1, "needs a live run": 3}


def main(argv: Sequence[str]) -> int:
    args = _parser().parse_args(argv)
    for path in filter(None, [*args.cases, args.recordings]):
        if not path.exists():
            raise InputError(located(path, None, "there is no such file or folder."))
    new = read_version(args.to, "--to", Path.cwd())
    old = args.old and read_version(args.old, "--from", Path.cwd())
    with tempfile.TemporaryDirectory(prefix="openclaw-upgrade-") as scratch:
        try:
            agent, report = _subject(args, old, new, Path(scratch))
        except OSError as error:
            raise InputError(f"Cannot read it: {error.filename}: {error.strerror}.") from None
        lines = UpgradeCheck(args, agent, report, Path(scratch)).run()
    print(printable("\n".join(["", *lines])))
    return _EXIT_CODES[report.verdict]


def _subject(
    args: argparse.Namespace, old: str | None, new: str, scratch: Path
) -> tuple[Agent, UpgradeReport]:
    """The agent as it is on its present version, and a report of what its copy lacks."""
    folder = agent_folder(str(args.path.absolute()))
    if files_named("agent", folder):
        record = read_record(folder)
        old = old or (record.version if record else PINNED_VERSION)
        return load_agent(str(folder), Path.cwd()), _new_report(old, new)
    installation = find_installation(args.path)
    installation.check_is_outside(args.results)
    if not (old := old or installation.version):
        raise InputError(
            "The config does not say which version of OpenClaw wrote it. Give it with --from."
        )
    report = _new_report(read_version(old, "meta.lastTouchedVersion", Path.cwd()), new)
    imported = gather(installation, old)
    write_agent(imported, folder := scratch / imported.name)
    report.add_left_out(installation, agent := load_agent(str(folder), Path.cwd()))
    return agent, report


def _new_report(old: str, new: str) -> UpgradeReport:
    if old == new or release_of(new) < release_of(old):
        raise InputError(
            f"It is on OpenClaw {old}, so {new} is no upgrade. If it runs an earlier version, give "
            "that with --from."
        )
    return UpgradeReport(old, new)


@dataclass
class UpgradeCheck:
    """One check's steps. Each is left out where an earlier one has settled what it could show."""

    args: argparse.Namespace
    agent: Agent
    report: UpgradeReport
    scratch: Path

    def run(self) -> list[str]:
        for name in names_of(self.agent.env):
            os.environ.setdefault(name, placeholder(name))
        given = self._options([self.report.old, self.report.new], self.scratch)
        run = Run("upgrade-check", parse_options(given, Path.cwd()), _tell, keeps_files=False)
        try:
            config = self._load(run)
        except SandboxUnavailable as error:
            raise InputError(f"{error.problem} upgrade-check runs only in Docker.") from None
        except TrialError as error:
            raise InputError(run.secrets.scrub(f"The check did not finish. {error}")) from None
        finally:
            run.close()
        if not self.report.broken:
            self._play_all(config)
        return [run.secrets.scrub(line) for line in self.report.lines()]

    def _options(self, versions: list[str], out: Path) -> dict[str, Any]:
        image = {"image": self.args.image} if self.args.image else {}
        return {"sandbox": "docker", "version": versions, "out": str(out), **image}

    def _load(self, run: Run) -> dict[str, Any]:
        """Compare what loads, and return the config as the new version has migrated it."""
        agent, report = self.agent, self.report
        settings = run.options.settings_for(run.options.contestants[-1])
        backend = run.backends.choose(settings, may_fall_back=False)  # It may not exist.
        _tell(f"starting a copy on {report.old}")
        spec = spec_on(run, agent, report.old, agent.config)
        if (before := survey(spec)).failure:
            raise InputError(
                f"The copy does not start on OpenClaw {report.old}, so there is nothing to "
                f"compare. If it runs another version, give that with --from. {before.failure}"
            )
        _tell(f"migrating its config with the doctor of {report.new}")
        migration = migrate(agent.config, backend, plugins=spec.plugins.ids if spec.plugins else ())
        report.add_migration(agent.config, migration.config, migration.changes)
        if migration.refusal:
            refused = f"OpenClaw {report.new} refuses the config, even after its doctor"
            report.broken.append(f"{refused}:\n{migration.refusal}")
            return migration.config
        _tell(f"starting a copy on {report.new}")
        after = survey(spec_on(run, agent, report.new, migration.config))
        report.add_surveys(before, after, agent.read_template())
        return migration.config

    def _play_all(self, config: dict[str, Any]) -> None:
        """The old version plays only what fails on the new one, to tell whose fault that is."""
        report = self.report
        cases = self.args.cases or [path for path in [Path("cases")] if path.is_dir()]
        for kind, options in self._playable() if cases else ():
            new = self._play(kind, cases, options, report.new, config)
            if kind == "recordings" and not new:
                report.doubts.append("No recording was played. Name their cases with --cases.")
            failed = [one.record.slot for one in new if not one.passed]
            old = failed and self._play(kind, cases, options, report.old, self.agent.config, failed)
            report.add_trials(new, old or ())

    def _playable(self) -> Iterator[tuple[str, dict[str, Any]]]:
        yield "references", {"model": [REFERENCE]}
        folder = (self.args.recordings or Path("recordings")).absolute()
        recordings = list(first_recordings(folder))
        if self.args.recordings and not recordings:
            self.report.doubts.append(f"{shown(folder)} holds no recordings.")
        own = [one for one in recordings if agent_folder(one.agent).name == self.agent.name]
        if labels := [one.label for one in own or recordings]:
            yield "recordings", {"replay": str(folder), "model": labels}

    def _play(
        self,
        kind: str,
        cases: Sequence[Path],
        options: Mapping[str, Any],
        version: str,
        config: dict[str, Any],
        only: list[Slot] | None = None,
    ) -> list[Played]:
        """In a pytest of its own, which finds the project's conftest.py files and formats."""
        _tell(f"playing the {kind} on {version}")
        assert self.agent.folder
        store = Store(self.args.results.absolute() / "upgrade-check" / f"{kind}-{version}")
        given = {**self._options([version], store.path), **options}
        plan = PlayPlan(options=given, agent=self.agent.folder, config=config, only=only)
        (file := self.scratch / "plan.json").write_text(plan.model_dump_json())
        earlier = list(store.runs())
        command = [sys.executable, "-m", "pytest", "-p", "pytest_openclaw.plugin.upgrade_check"]
        command += [f"--play-plan={file}", f"--openclaw-out={store.path}", "-q", "--maxfail=0"]
        command += ["-o", f"cache_dir={self.scratch / 'cache'}", *map(str, cases)]
        env = {name: text for name, text in os.environ.items() if name != "GITHUB_STEP_SUMMARY"}
        done = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace")
        if done.returncode not in (0, 1, 5):  # Of tests that passed or failed, and of none.
            said = log_tail(done.stdout + done.stderr)
            self.report.doubts.append(f"The {kind} could not be played on {version}:\n{said}")
        played = []
        for run in (run for run in store.runs() if run not in earlier):
            manifest = run.manifest()
            for slot in manifest.planned.values() if manifest else ():
                if not (record := run.record(slot)):
                    self.report.doubts.append(f"{slot.case} was not played on {version}.")
                else:
                    trajectory = read_model(run.trial(slot) / "trajectory.json", Trajectory)
                    played.append(Played(record, trajectory))
        self.report.evidence = shown(store.path.parent) if played else self.report.evidence
        return played


def _tell(message: str) -> None:
    print(f"openclaw: {message}", file=sys.stderr, flush=True)


def _parser() -> argparse.ArgumentParser:
    parser = command_parser(
        "upgrade-check",
        "Try a copy of your agent on its version of OpenClaw and on a later one, in Docker and "
        "with no key. The exit code is 0 for safe, 1 for broken and 3 for needs a live run.",
    )
    parser.add_argument(
        "path", type=user_path, help="a state folder such as ~/.openclaw, or an agent's folder"
    )
    parser.add_argument("--to", required=True, metavar="VERSION", help="a version, or latest")
    parser.add_argument(
        "--from", dest="old", metavar="VERSION", help="its present one (default: as it says)"
    )
    parser.add_argument(
        "--cases",
        type=user_path,
        action="append",
        default=[],
        metavar="PATH",
        help="the cases to play; repeat for several (default cases)",
    )
    parser.add_argument(
        "--recordings", type=user_path, metavar="DIR", help="their recordings (default recordings)"
    )
    parser.add_argument(
        "--openclaw-image",
        dest="image",
        metavar="IMAGE",
        help="one without OpenClaw, or a name with {version} in it (default: the official ones)",
    )
    add_results_option(parser, "where the trials are stored, under upgrade-check/")
    return parser
