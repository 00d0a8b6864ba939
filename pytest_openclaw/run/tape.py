"""One trial's recording: the one being made, or the one being played."""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pytest_openclaw.cases.rubric import Rubric
from pytest_openclaw.errors import TrialError
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.grading.grade import Grade
from pytest_openclaw.grading.verdict import Verdict
from pytest_openclaw.inputs.document import shown
from pytest_openclaw.relay.traffic import Scene
from pytest_openclaw.replay.player import Diverged, Player
from pytest_openclaw.replay.recorder import step_of, write_recording
from pytest_openclaw.replay.recording import (
    ENDED_AT,
    Recording,
    inputs_of,
    messages_of,
    prompt_sections,
    recording_file,
    verdict_key,
)
from pytest_openclaw.replay.volatile import Period
from pytest_openclaw.results.identity import differences, identity_from
from pytest_openclaw.results.record import Fingerprints, Record
from pytest_openclaw.results.store import read_model
from pytest_openclaw.run.contestants import plain_label
from pytest_openclaw.run.identity import as_graded
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.setup import Planned, Setup
from pytest_openclaw.runtime.attempt import Attempt
from pytest_openclaw.secrets import Secrets
from pytest_openclaw.text import first_few, one_line
from pytest_openclaw.variants.edition import describe_edition, how_to_choose
from pytest_openclaw.workspace.tree import Tree


class Recorder:
    def __init__(
        self, run: Run, planned: Planned, setup: Setup, folder: Path, secrets: Callable[[], Secrets]
    ) -> None:
        self._secrets = secrets
        self._run, self._setup = run, setup
        self._file = recording_file(folder, planned.slot)
        self._judged: list[tuple[Rubric, Evidence, Verdict]] = []

    def keep_verdict(self, rubric: Rubric, evidence: Evidence, verdict: Verdict) -> None:
        self._judged.append((rubric, evidence, verdict))

    def save(self, attempt: Attempt, grade: Grade, prints: Fingerprints) -> None:
        setup, trajectory, places = self._setup, attempt.scene.trajectory, attempt.scene.places
        agent, secrets = Path(setup.contestant.agent), self._secrets()
        judged = [
            (*verdict_key(setup.case, rubric, evidence, places, version=2), verdict)
            for rubric, evidence, verdict in self._judged
        ]
        recording = Recording(
            format_version=1,
            label=plain_label(setup.contestant.label, setup.contestant.arm),
            model=setup.contestant.model,
            agent=os.path.relpath(agent, self._run.options.root)
            if agent.is_absolute()
            else str(agent),
            context_window=setup.traits.context_window,
            max_tokens=setup.traits.max_tokens,
            images=setup.traits.images,
            openclaw_version=attempt.version,
            edition=setup.case.edition if setup.case.variant else None,
            environment=setup.describe_environment(attempt.version),
            fingerprints=as_graded(prints, setup.case, None),
            inputs=inputs_of(attempt.brief.seed, setup.fragment, setup.case),
            prompt_sections=prompt_sections(trajectory.system_prompt, places),
            messages=messages_of(attempt.scene, secrets.scrub),
            steps=[
                step_of(exchange, places, secrets.scrub) for exchange in attempt.traffic.exchanges
            ],
            stopped=next((turn.stopped for turn in trajectory.turns if turn.stopped), None),
            recorded=Period(attempt.started_at, datetime.now(UTC)),
            ended_at=attempt.evidence.probes.get(ENDED_AT) if attempt.evidence else None,
            score=grade.score if setup.case.treatment else None,
            verdicts={key: verdict for key, _, verdict in judged},
            verdict_key_version=2,
            judged_values={key: [one.text for one in values] for key, values, _ in judged},
        )
        try:
            write_recording(self._file, secrets.scrub_model(recording))
        except OSError as error:
            self._run.ledger.stop(f"Cannot write the recording {self._file}: {error.strerror}.")


class Replay:
    def __init__(
        self, planned: Planned, setup: Setup, folder: Path, secrets: Callable[[], Secrets]
    ) -> None:
        self._secrets = secrets
        self._planned, self._folder = planned, folder
        self._file = recording_file(folder, planned.slot)
        if not (recording := read_model(self._file, Recording)):
            is_there = self._file.exists()
            state = "is damaged, or from a later version" if is_there else "does not exist"
            raise self._record_again(f"The recording {shown(self._file)} {state}.")
        if setup.case.variant and (edition := recording.edition) != setup.case.edition:
            problem = f"{shown(self._file)} was recorded on {describe_edition(edition)}."
            raise TrialError(f"{problem} {how_to_choose(edition)}")
        self._recording = recording
        # The context size decides where OpenClaw cuts long results and when it summarises.
        traits = replace(
            setup.traits, **recording.model_dump(include={"context_window", "max_tokens", "images"})
        )
        self.setup = replace(setup, traits=traits)
        self._playing: tuple[Player, Scene] | None = None
        self._seed: Tree = {}
        self._reworded: list[str] = []
        self._changes: list[str] = []

    def check_inputs(self, seed: Tree) -> None:
        """An A/B verdict credits an arm's words with the moves, so those must be as recorded."""
        case, self._seed = self.setup.case, seed
        self._reworded = _changed(
            self._recording.inputs, inputs_of(seed, self.setup.fragment, case)
        )
        under_test = case.treatment.furnish({}) if case.treatment else {}
        if changed := [name for name in self._reworded if name in under_test]:
            raise self._stale(one_line(", ".join(changed)))

    def source(self, scene: Scene) -> Player:
        def scrub(text: str) -> str:
            return self._secrets().scrub(text)

        masks = self.setup.case.masks
        self._playing = Player(self._recording, scene, self._seed, masks, scrub, self._stale), scene
        return self._playing[0]

    def finish(self) -> None:
        assert self._playing
        self._playing[0].finish()

    def at_the_recorded_time(self, evidence: Evidence) -> Evidence:
        if (moment := self._recording.ended_at) is None:
            return evidence
        return replace(evidence, probes={**evidence.probes, ENDED_AT: moment})

    def held_to_its_score(self, grade: Grade) -> Grade:
        """An A/B verdict excuses a trial that fails, unless the replay is what failed."""
        if grade.score >= (then := self._recording.score or 0):
            return grade
        fall = Diverged("The score", f"{then:.2f}", f"{grade.score:.2f}").grade.checks
        return grade.model_copy(update={"passed": False, "checks": [*grade.checks, *fall]})

    def verdict(self, rubric: Rubric, evidence: Evidence) -> Verdict:
        assert self._playing
        player, scene = self._playing
        version = self._recording.verdict_key_version
        key, values = verdict_key(self.setup.case, rubric, evidence, scene.places, version)
        verdict = player.verdict(key, values)
        if verdict is None:
            raise self._record_again(
                "The criteria, or what the agent left in files and services, are not what the "
                "recorded judge saw, so its verdict does not hold."
            )
        return verdict

    def changes(self, record: Record) -> list[str]:
        """Words for each part of the trial's identity that is not as recorded."""
        recording, where, prints = self._recording, record.environment, record.fingerprints
        assert where
        assert prints
        now = identity_from(where, as_graded(prints, self.setup.case, None))
        if recording.environment:
            then = identity_from(recording.environment, recording.fingerprints)
        else:
            then = now._replace(version=recording.openclaw_version)
        # A replay spends nothing, and shares its sandbox whatever the recorded trial did.
        found = differences(now, then._replace(dollars=now.dollars, isolation=now.isolation))
        if (reworded := self._reworded_so_far()) and not (found and recording.environment):
            found.append(f"a change to {reworded}")
        graded_by = recording.fingerprints and recording.fingerprints.release
        if recording.verdicts and graded_by != prints.release:
            found.append("a verdict from another release of pytest-openclaw")
        self._changes = found
        return found

    def warnings(self) -> Iterator[str]:
        if self._changes:
            yield f"The set-up is not as recorded: {'; '.join(self._changes)}."
        if reworded := self._reworded_so_far():
            yield (
                f"The model's moves were recorded before a change to {reworded}, so the replay "
                "cannot show what it would do now. Record it again to test that."
            )
        elif self._playing and (scene := self._playing[1]).trajectory.system_prompt:
            now = prompt_sections(scene.trajectory.system_prompt, scene.places)
            if drifted := one_line(", ".join(_changed(self._recording.prompt_sections, now)), 200):
                yield (
                    "OpenClaw's own prompt is not as recorded on "
                    f"{self._recording.openclaw_version} (in {drifted}), so a live model might act "
                    "otherwise."
                )

    def _reworded_so_far(self) -> str:
        """What has changed of the words that the model is given, where no tool result shows it."""
        sent = messages_of(self._playing[1], str) if self._playing else []
        pairs = zip(self._recording.messages, sent, strict=False)
        later = [name for then, now in pairs for name in _changed(then.inputs, now.inputs)]
        return one_line(first_few(list(dict.fromkeys([*self._reworded, *later]))))

    def _stale(self, what: str) -> TrialError:
        return self._record_again(f"{shown(self._file)} was recorded before a change to {what}.")

    def _record_again(self, problem: str) -> TrialError:
        planned = self._planned
        words = ["pytest", shown(planned.case.path), "--model", planned.contestant.label]
        words += [f"--trials={planned.number}"] if planned.number > 1 else []
        words += [f"--agent={planned.contestant.agent}"] * (planned.contestant.agent != "basic")
        if planned.case.treatment:
            return TrialError(
                f"{problem} To record the arms anew, run this command with --model, the model's "
                f"key, and --openclaw-record={shown(self._folder)} in place of --openclaw-replay."
            )
        command = shlex.join([*words, f"--openclaw-record={shown(self._folder)}"])
        return TrialError(f"{problem} To record it, with the model's key and options: {command}")


def _changed(then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return sorted(name for name in {*then, *now} if then.get(name) != now.get(name))
