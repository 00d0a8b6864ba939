"""The notes under a board: what a reader has to know in order to trust its numbers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from pytest_openclaw.core.record import Environment, Manifest
from pytest_openclaw.core.text import counted, first_few, one_line
from pytest_openclaw.core.trajectory import describe_stop
from pytest_openclaw.results.rows import ContestantTrials, never_ranked
from pytest_openclaw.results.summary import Trials

_REASONS_NAMED = 5


def setting(trials: Trials) -> list[str]:
    """Phrases for the suites, the OpenClaw, the image and the judge that the scores come from."""
    places = [one.environment for one in trials if one.is_scored and one.environment]
    suites = {one.case.suite for one in trials if one.case.suite}
    judges = {f"judged by {one.judge}" for one in trials if one.judge}
    return [
        *sorted(suites),
        *sorted(set(map(_place, places))),
        *_additions(places),
        *sorted(judges),
    ]


def _additions(places: Sequence[Environment]) -> Iterator[str]:
    """In one phrase, since every case may have an image of its own."""
    stored = {name for where in places for name in where.packages}
    files = {name for name in stored if name.startswith("dockerfile:")}
    names = sorted({name.partition(":")[2] for name in stored - files})
    parts = names if len(names) <= 5 else [counted(len(names), "package")]
    parts += [counted(len(files), "Dockerfile")] if files else []
    if parts:
        yield f"added where declared: {', '.join(parts)}"


def _place(where: Environment) -> str:
    name = f"OpenClaw {where.openclaw_version or '(version unknown)'}"
    name += " by its command line" if where.driver == "cli" else ""
    if not where.image:
        is_local = where.sandbox == "local"
        return (
            f"{name} as a local process" if is_local else f"{name} in the {where.sandbox} sandbox"
        )
    digest = f" ({where.image_digest.rpartition('@')[2]:.19})" if where.image_digest else ""
    return f"{name} in {where.image}{digest}"


def coverage_notes(
    ranked: Sequence[ContestantTrials], cases: set[str], unfinished: set[str]
) -> Iterator[str]:
    if cases and not ranked:
        yield "Not ranked: the models were scored on different cases."
    if unfinished and ranked:
        yield f"Left out, as the run was cut short in them: {first_few(sorted(unfinished))}."
    for who in ranked:
        if missing := sorted(cases - who.cases):
            yield f"{who.contestant.label}: its score is without {first_few(missing)}."


def suspect_notes(cases: Sequence[str]) -> Iterator[str]:
    if cases:
        yield f"Suspect, as every model fails in the same way: {first_few(cases)}."


def suite_notes(manifest: Manifest, compared: set[str]) -> Iterator[str]:
    for name, suite in manifest.suites.items():
        own = {case.id for case in manifest.cases.values() if case.suite == name}
        if missing := sorted(own - compared):
            yield (
                f"{name}: not comparable with upstream's scores, since {len(missing)} of its "
                f"{len(own)} chosen cases are left out ({first_few(missing)})."
            )
        if suite.departures:
            yield f"{name}, unlike upstream's default: {'; '.join(suite.departures)}."
    if len({case.suite for case in manifest.cases.values()}) > 1:
        yield "The cases are of several suites, so in the score every case weighs alike."


def edition_notes(manifest: Manifest, edition: str | None) -> Iterator[str]:
    if not manifest.suites and (profile := manifest.choices.get("profile")):
        yield f"Profile: {profile}."
    if edition:
        yield f"Private edition {edition}: compare it only with boards of that edition."
    if count := sum(case.is_private for case in manifest.cases.values()):
        yield f"Private: {count} of {counted(len(manifest.cases), 'case')}."


def run_notes(trials: Trials) -> Iterator[str]:
    scored = [one for one in trials if one.is_scored]
    chosen = (one for one in scored if one.contestant.kind in ("live", "manual"))
    live = [one.environment for one in chosen if one.environment]
    if any(not where.confined for where in live):
        yield "Unconfined: a local agent can read this machine, the checks and the key included."
    if any(where.isolation == "reuse" for where in live):
        yield "Sandboxes were reused, so OpenClaw's tools, where on, could show earlier trials."
    if count := sum(one.judge_was_left_out for one in scored):
        kind = (
            "trial" if any(one.contestant.kind == "manual" for one in scored) else "scripted trial"
        )
        yield f"No judge was named, so only the checks of {counted(count, kind)} count."
    if count := sum(one.judge_saw_cuts for one in scored):
        yield f"The judge saw cut evidence in {counted(count, 'trial')}; their records say where."
    if count := sum(one.is_reused for one in scored):
        yield f"{counted(count, 'trial')} reused from earlier runs."
    # A test may give any reason, its prompt or the agent's words included.
    reasons = Counter(
        "private; their records say why" if one.is_private else one_line(one.why_skipped, 160)
        for one in trials
        if one.why_skipped is not None
    )
    for reason, count in reasons.most_common(_REASONS_NAMED):
        yield f"{counted(count, 'trial')} skipped: {reason}"


def contestant_notes(who: ContestantTrials, *, is_any_ranked: bool) -> Iterator[str]:
    label, scored = who.contestant.label, who.scored
    if scored and who.apart != never_ranked(who.contestant):
        yield f"{label}: {counted(len(scored), 'trial')} listed apart: {who.apart}."
    if changed := dict.fromkeys(what for one in who.trials for what in one.changed_since_recording):
        yield one_line(
            f"{label}: its moves were recorded before these changes: {'; '.join(changed)}.", 2000
        )
    if not who.contestant.is_live:
        return
    if who.apart and not scored and is_any_ranked:
        yield f"{label}: not ranked, as {who.apart}."
    served = {by for one in scored for by in one.served}
    asked = {
        name for one in scored for name in (one.contestant.model, one.contestant.canonical_model)
    }
    answered = {one.model for one in served if one.model}
    if others := sorted(
        model for model in answered if not any(_same_model(model, name) for name in asked if name)
    ):
        yield f"{label}: another model than was asked for answered: {one_line(', '.join(others))}."
    if len(providers := sorted({one.provider for one in served if one.provider})) > 1:
        yield (
            f"{label}: served by a mixture of providers ({one_line(', '.join(providers))}). "
            "Pin one with routing in a contestants file."
        )
    if count := sum(one.attempts > 1 for one in scored):
        yield f"{label}: {counted(count, 'trial')} scored only at a new attempt; records say why."
    for limit, count in sorted(Counter(one.stopped for one in scored if one.stopped).items()):
        yield f"{label}: {counted(count, 'trial')} {describe_stop(limit)}."


def _same_model(one: str, other: str) -> bool:
    """An author or a date that only one of the ids gives is no difference."""
    return all(
        not (left and right) or left == right
        for left, right in zip(_id_parts(one), _id_parts(other), strict=True)
    )


def _id_parts(model: str) -> tuple[str, str, str]:
    """A model's author, name and date, without its routing variants."""
    plain = re.sub(
        r"(:(free|batch|nitro|floor|exacto|online|latest)|@main){1,9}$", "", model.lower()
    )
    author, _, name = plain.rpartition("/")
    dated = re.search(r"-(20\d\d-?\d\d-?\d\d)$", name)
    name, date = (name[: dated.start()], dated[1].replace("-", "")) if dated else (name, "")
    # More slashes make it a server's own path to the model, which names no author.
    return "" if "/" in author else author, name or plain, date
