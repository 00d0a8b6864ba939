"""Recording a live trial, and replaying one: its inputs, requests and verdicts."""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pytest_openclaw.cases.extension import StepContext
from pytest_openclaw.core.editions import describe_edition, how_to_choose
from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.grade import Grade, Verdict
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.record import Fingerprints, Record
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.text import first_few, one_line
from pytest_openclaw.core.workspace import Tree
from pytest_openclaw.grading.judge_request import Rubric
from pytest_openclaw.network.outside import Responder
from pytest_openclaw.network.relay import AttemptContext
from pytest_openclaw.results.identity import differences, identity_from
from pytest_openclaw.results.store import read_model
from pytest_openclaw.run.attempt import Attempt
from pytest_openclaw.run.http_recording import (
    MAX_RECORDED_BYTES,
    RecordingResponder,
    ReplayingResponder,
)
from pytest_openclaw.run.identity import as_graded
from pytest_openclaw.run.persona import RecordedPersona
from pytest_openclaw.run.recorded_model import Diverged, RecordedModel
from pytest_openclaw.run.recording import (
    ENDED_AT,
    Recording,
    inputs_of,
    messages_of,
    prompt_sections,
    recorded_trials,
    recording_file,
    step_of,
    verdict_key,
    write_recording,
)
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.settings import plain_label
from pytest_openclaw.run.spec import PlannedTrial, TrialSpec
from pytest_openclaw.run.user import SimulatedUser
from pytest_openclaw.run.volatile import (
    Period,
)


def _too_large(request: str) -> str:
    return (
        f"The recording lacks the response to {one_line(request)}, since it keeps "
        f"{MAX_RECORDED_BYTES // 2**20} MB of responses at most. Mock that host under `http`, or "
        "install what is downloaded with `packages`, and record again."
    )


class Recorder:
    """Writes a live trial's recording."""

    def __init__(
        self,
        run: Run,
        planned: PlannedTrial,
        spec: TrialSpec,
        folder: Path,
        secrets: Callable[[], Secrets],
    ) -> None:
        self._secrets = secrets
        self._run, self._setup, self._trials = run, spec, planned.trials
        self._file = recording_file(folder, planned.slot)
        self._judged: list[tuple[Rubric, Evidence, Verdict]] = []
        self._http: dict[Attempt, RecordingResponder] = {}

    def responder(self, attempt: Attempt, source: Responder, tokens: list[str]) -> Responder:
        places = attempt.context.places
        self._http[attempt] = RecordingResponder(source, self._setup.network, places, tokens)
        return self._http[attempt]

    def notes(self, attempt: Attempt) -> Iterator[str]:
        for url in list(self._http[attempt].too_large.values())[:1]:
            self._run.warn_once(note := _too_large(url))
            yield note

    def keep_verdict(self, rubric: Rubric, evidence: Evidence, verdict: Verdict) -> None:
        self._judged.append((rubric, evidence, verdict))

    def save(self, attempt: Attempt, grade: Grade, prints: Fingerprints) -> None:
        spec, trajectory, places = self._setup, attempt.trajectory, attempt.context.places
        agent, secrets = Path(spec.contestant.agent), self._secrets()
        judged = [
            (*verdict_key(spec.case, rubric, evidence, places, version=2), verdict)
            for rubric, evidence, verdict in self._judged
        ]
        recording = Recording(
            format_version=1,
            label=plain_label(spec.contestant.label, spec.contestant.arm),
            model=spec.contestant.model,
            agent=os.path.relpath(agent, self._run.options.root)
            if agent.is_absolute()
            else str(agent),
            context_window=spec.model_settings.context_window,
            max_tokens=spec.model_settings.max_tokens,
            images=spec.model_settings.images,
            own_provider=None if spec.model_settings.is_compatible else spec.model_settings,
            openclaw_version=attempt.version,
            edition=spec.case.edition if spec.case.variant else None,
            environment=spec.describe_environment(attempt.version),
            fingerprints=as_graded(prints, spec.case, None),
            inputs=inputs_of(attempt.seed, spec.config, spec.case),
            prompt_sections=prompt_sections(trajectory.system_prompt, places),
            messages=messages_of(attempt.context, secrets.scrub),
            steps=[
                step_of(exchange, places, secrets.scrub) for exchange in attempt.traffic.exchanges
            ],
            persona_answers=attempt.user.persona_answers if attempt.user else [],
            http=self._http[attempt].recorded(secrets),
            stopped=next((turn.stopped for turn in trajectory.turns if turn.stopped), None),
            recorded=Period(attempt.started_at, datetime.now(UTC)),
            clock_start=spec.start_time,
            trials=self._trials,
            ended_at=attempt.evidence.probes.get(ENDED_AT) if attempt.evidence else None,
            score=grade.score if spec.contestant.arm else None,
            verdicts={key: verdict for key, _, verdict in judged},
            verdict_key_version=2,
            judged_values={key: [one.text for one in values] for key, values, _ in judged},
        )
        try:
            write_recording(self._file, secrets.scrub_model(recording))
        except OSError as error:
            self._run.ledger.stop(f"Cannot write the recording {self._file}: {error.strerror}.")


class Replay:
    """One trial's replay: its recorded model and verdicts, and what has changed since."""

    def __init__(
        self, planned: PlannedTrial, spec: TrialSpec, folder: Path, secrets: Callable[[], Secrets]
    ) -> None:
        self._secrets = secrets
        self._planned, self._folder = planned, folder
        self._file = recording_file(folder, planned.recorded_slot)
        if not (recording := read_model(self._file, Recording)):
            is_there = self._file.exists()
            state = "is damaged, or from a later version" if is_there else "does not exist"
            raise self._record_again(f"The recording {shown(self._file)} {state}.")
        if spec.case.variant and (edition := recording.edition) != spec.case.edition:
            problem = f"{shown(self._file)} was recorded on {describe_edition(edition)}."
            raise TrialError(f"{problem} {how_to_choose(edition)}")
        self._recording = recording
        # The context size decides where OpenClaw cuts long results and when it summarises.
        model_settings = recording.own_provider or replace(
            spec.model_settings,
            **recording.model_dump(include={"context_window", "max_tokens", "images"}),
        )
        # With another `now`, the case is replayed at that time, and its dates show what changed.
        start = None if spec.case.starts_at else recording.clock_start
        self.spec = replace(spec, model_settings=model_settings, recorded_start=start)
        self._playing: tuple[RecordedModel, AttemptContext] | None = None
        self._seed: Tree = {}
        self._http: ReplayingResponder | None = None
        self._reworded: list[str] = []
        self._changes: list[str] = []

    def check_inputs(self, seed: Tree) -> None:
        """An A/B verdict credits an arm's words with the moves, so those must be as recorded."""
        case, self._seed = self.spec.case, seed
        self._reworded = _changed(self._recording.inputs, inputs_of(seed, self.spec.config, case))
        under_test = case.extend_workspace({}) if self.spec.contestant.arm else {}
        if changed := [name for name in self._reworded if name in under_test]:
            raise self._stale(one_line(", ".join(changed)))

    def source(self, context: AttemptContext) -> RecordedModel:
        def scrub(text: str) -> str:
            return self._secrets().scrub(text)

        masks, version = self.spec.case.masks, self.spec.backend.version
        self._playing = (
            RecordedModel(self._recording, context, self._seed, masks, scrub, self._stale, version),
            context,
        )
        return self._playing[0]

    def user(self, context: StepContext) -> SimulatedUser | None:
        if (answers := self._recording.persona_answers) is None:
            return None
        rules = self.spec.case.user
        persona = RecordedPersona(answers, self._stale) if rules.persona else None
        return SimulatedUser(rules, persona, context)

    def responder(self, tokens: list[str]) -> Responder | None:
        """For the attempt that `source` was last called for. It adds its stand-ins to `tokens`."""
        assert self._playing
        player, context = self._playing
        if http := self._recording.http:
            self._http = ReplayingResponder(
                http, self.spec.network, context.places, self._secrets, player.is_as_recorded
            )
            tokens += self._http.tokens
        return self._http

    def check_requests(self) -> None:
        """Before the tools' results are compared, since a request is the cause of theirs."""
        if self._http and self._http.too_large:
            raise TrialError(_too_large(self._http.too_large))
        if self._http and self._http.unrecorded:
            nearest, asked = self._http.unrecorded
            expected = one_line(nearest, 1000) or "no further request"
            raise Diverged("A request to the outside", expected, one_line(asked, 1000))

    def finish(self) -> None:
        assert self._playing
        self.check_requests()
        self._playing[0].finish()
        if self._http and (left_out := self._http.left_out):
            raise Diverged("A request to the outside", one_line(left_out, 1000), "no such request")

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
        player, context = self._playing
        version = self._recording.verdict_key_version
        key, values = verdict_key(self.spec.case, rubric, evidence, context.places, version)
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
        now = identity_from(where, as_graded(prints, self.spec.case, None))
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
        elif self._playing and (context := self._playing[1]).trajectory.system_prompt:
            now = prompt_sections(context.trajectory.system_prompt, context.places)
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
        trials = max(planned.number, recorded_trials(self._file.parent))
        words += [f"--trials={trials}"] if trials > 1 else []
        words += [f"--agent={planned.contestant.agent}"] * (planned.contestant.agent != "basic")
        if planned.contestant.arm or planned.recorded_as:
            what = "it anew on one version" if planned.recorded_as else "the arms anew"
            return TrialError(
                f"{problem} To record {what}, run this command with --model, the model's key, and "
                f"--openclaw-record={shown(self._folder)} in place of --openclaw-replay."
            )
        command = shlex.join([*words, f"--openclaw-record={shown(self._folder)}"])
        return TrialError(f"{problem} To record it, with the model's key and options: {command}")


def _changed(then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return sorted(name for name in {*then, *now} if then.get(name) != now.get(name))
