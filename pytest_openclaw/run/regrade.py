"""Grading a stored run's evidence again. The stored run is only read."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.core.editions import describe_edition, how_to_choose
from pytest_openclaw.core.errors import InputError, NotRun, TrialError, Unproved
from pytest_openclaw.core.record import Manifest, Record
from pytest_openclaw.core.text import suggestion
from pytest_openclaw.grading.code_runner import CodeRunner
from pytest_openclaw.network.endpoint import ROUTE, Endpoint
from pytest_openclaw.network.policy import NetworkPolicy
from pytest_openclaw.results.store import Store
from pytest_openclaw.run.history import StoredTrial
from pytest_openclaw.run.identity import task_fingerprint
from pytest_openclaw.run.options import Options, parse_options
from pytest_openclaw.run.settings import Contestant, Settings, plain_label
from pytest_openclaw.run.trial import Trial, load_execution
from pytest_openclaw.sandbox.backend import Backend, BuiltImage


def find_run(store: Store, name: str) -> Manifest:
    runs = {run.path.name: run for run in store.runs()}
    if not runs:
        raise InputError(f"{store.path} holds no run. --openclaw-out names the results folder.")
    if name == "latest":
        graded = (n for n, run in runs.items() if not ((m := run.manifest()) and m.is_replay))
        name = next(graded, next(iter(runs)))
    name = Path(name).name
    if name not in runs:
        raise InputError(f"{store.path} has no run {name!r}.{suggestion(name, runs)}")
    if not (manifest := runs[name].manifest()):
        raise InputError(f"{runs[name].manifest_file} is damaged, or from a later version.")
    return manifest


def options_for_regrading(options: Options, given: Mapping[str, Any], source: Manifest) -> Options:
    """The stored run's contestants, and its judge unless another is named."""
    if source.is_replay:
        raise InputError(
            f"Run {source.id} is a replay: replay it again, or name another with --run."
        )
    if not source.planned:
        raise InputError(f"Run {source.id} has no trials. Name another with --run.")
    if source.edition != options.edition:
        raise InputError(
            f"Run {source.id} is of {describe_edition(source.edition)}, not of "
            f"{describe_edition(options.edition)}. {how_to_choose(source.edition)}"
        )
    stored = Endpoint.model_validate(source.judge) if source.judge else None
    defaults: dict[str, Any] = {"out": options.run.out, **source.choices}
    if ab := source.experiment:
        defaults |= {"ab": ab.mode, **({"against": ab.against} if ab.against else {})}
    if source.judge_repeats:
        defaults["judge_repeats"] = source.judge_repeats
    if stored and not {"provider", "base_url"} & given.keys():
        defaults |= stored.model_dump(include=set(ROUTE), exclude_none=True)
    options = parse_options({**defaults, **given}, options.root, options.formats)
    if stored and not options.settings.judge:
        typed = {name for name in ("prices", "api_key_env") if f"judge_{name}" in given}
        judge = stored.replace(**options.default_judge.model_dump(include=typed))
        settings = options.settings.replace(judge=judge if source.judge_is_named else None)
        options = replace(
            options, default_judge=judge, settings=settings, has_judge_model=source.has_judge_model
        )
    if options.run.dry:
        raise InputError(
            "regrade has no dry run. It calls a judge only where a rubric has changed."
        )
    # An experiment's models come in the order of its arms, which says which is the control.
    order = [arm.contestant for arm in ab.arms] if ab else []
    known = [
        source.contestants[n] for n in (*order, *source.contestants) if n in source.contestants
    ]
    by_label = {plain_label(who.label, who.arm): who for who in known}
    return replace(
        options,
        run=options.run.replace(
            trials=max(slot.trial for slot in source.planned.values()),
            resume=True,
            smoke=options.run.smoke or bool(ab and ab.is_smoke),
        ),
        # The agent is not loaded: it may have changed or gone since, and nothing here needs it.
        contestants=tuple(
            Contestant(label=label, model=who.model, openclaw_version=who.openclaw_version)
            for label, who in by_label.items()
        ),
    )


def load_stored_trial(trial: Trial, settings: Settings) -> None:
    """Give the trial the stored run's execution, so that only grading and storing are left."""
    source, slot = trial.run.regrades, trial.planned.slot
    assert source
    if not (record := source.record(slot)):
        raise NotRun("the stored run did not finish it")
    if record.fingerprints and record.fingerprints.task != task_fingerprint(trial.case):
        raise NotRun("its prompt or files have changed since, so it has to be run again")
    if not (record.grade or (record.has_evidence and not trial.case.is_hand_written)):
        trial.record.contestant, trial.record.attempts = record.contestant, record.attempts
        if record.is_unproved:
            raise Unproved(record.reason)
        raise (NotRun if record.outcome == "skipped" else TrialError)(record.reason)
    stored = StoredTrial(record, source, slot)
    where = record.environment
    network = NetworkPolicy.of(*(where.network_settings or [where.network]) if where else [False])
    code = CodeRunner(lambda: _backend(trial, record, settings), network, trial.case.http)
    if not (execution := load_execution(stored, code)):
        raise TrialError(f"The evidence in {stored.folder} is missing or damaged.")
    trial.reuse(execution)


def _backend(trial: Trial, record: Record, settings: Settings) -> Backend:
    """A check's code is as confined as the agent was, unless the options say otherwise."""
    where, built = record.environment, None
    assert where
    settings = settings.replace(sandbox=settings.sandbox or where.sandbox)
    is_same_base = settings.image in (None, where.image)
    if where.image and is_same_base:
        version = where.openclaw_version or settings.version
        settings = settings.model_copy(update={"image": where.image, "version": version})
    if where.built_image:
        built = BuiltImage(where.built_image, where.image_digest or "", tuple(where.packages))

    def agent() -> Agent:
        own = trial.case.suite.agent if trial.case.suite else None
        name = record.contestant.agent
        return own if own and own.name == name else trial.run.agent(name)

    return trial.run.backends.for_regrade(
        settings, trial.case, built, agent, is_same_base=is_same_base
    )
