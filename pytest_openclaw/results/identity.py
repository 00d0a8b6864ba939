"""A trial's identity: what it ran under and how it was graded, in named parts.

Two scores can be averaged or ranked only if they were earned under the same conditions. This
module reads those conditions from a record, and puts the differences between two trials into
words. setups.py says which parts must be equal for which purpose.
"""

import json
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from pytest_openclaw.core.record import Environment, Fingerprints, Record
from pytest_openclaw.core.text import first_few, one_line

FROM_A_FIXTURE = "fixture-"
"""Starts the fingerprint of a judge that a conftest.py supplies, which is equal to no other."""
NOT_APPLICABLE = ""
"""The value of a part that a trial does not have, such as the image of a local process."""


class Identity(NamedTuple):
    """The conditions of one trial, each as a plain value or a digest.

    A part is None when it was not recorded. Such a part differs from nothing, and nor does one
    that is NOT_APPLICABLE. `IdentityParts` and `Fingerprints` say what goes into each digest.
    """

    # Where it ran.
    version: str | None = None
    driver: str | None = None
    sandbox: str | None = None
    isolation: str | None = None
    image: str | None = None
    # Its limits.
    seconds: float | None = None
    calls: int | None = None
    dollars: float | None = None
    memory: int | None = None
    # The case, as the agent met it.
    edition: str | None = None
    task: str | None = None
    test: str | None = None
    fixture_files: str | None = None
    case_variables: str | None = None
    case_packages: str | None = None
    persona: str | None = None
    # The agent, and the image that was built for it.
    agent_id: str | None = None
    agent_files: tuple[tuple[str, str], ...] | None = None
    agent_config: str | None = None
    config: str | None = None
    plugins: str | None = None
    packages: str | None = None
    build: str | None = None
    # The contestant.
    agent: str | None = None
    arm: str | None = None
    source: str | None = None
    model: str | None = None
    canonical_model: str | None = None
    thinking: str | None = None
    provider: str | None = None
    base_url: str | None = None
    params: str | None = None
    routing: str | None = None
    context_window: int | None = None
    max_tokens: int | None = None
    # How it was graded.
    checks: str | None = None
    criteria: str | None = None
    judge: str | None = None
    judging: str | None = None
    release: str | None = None
    grading: str | None = None
    """Checks, judging and release in one digest, which is all that the earliest records have."""
    has_parts: bool | None = None
    """Whether the record has `IdentityParts`. The earliest do not."""


def identity_of(record: Record) -> Identity:
    """No part is known for a trial without a score."""
    if not (record.grade and (where := record.environment)):
        return Identity()
    who, prints = record.contestant, record.fingerprints or Fingerprints(agent="", task="")
    # A hand-written test, which has no `grading`, can fail before it comes to ask its judge.
    no_judge = "none" if prints.grading else NOT_APPLICABLE
    judge = (record.judging and record.judging.model) or no_judge
    return identity_from(where, record.fingerprints)._replace(
        edition=record.case.edition or "public",
        agent=who.agent,
        source=who.kind,
        model=who.model,
        canonical_model=who.canonical_model,
        thinking=who.thinking or "unset",
        provider=who.provider,
        base_url=who.base_url or "unset",
        params=json.dumps(who.params, sort_keys=True) if who.params else "unset",
        routing=json.dumps(who.routing, sort_keys=True) if who.routing else "unset",
        context_window=where.context_window,
        max_tokens=where.max_tokens,
        judge=judge,
        judging=prints.judge or no_judge,
        release=prints.release if judge else NOT_APPLICABLE,
        grading=prints.grading,
    )


def identity_from(where: Environment, prints: Fingerprints | None) -> Identity:
    """The parts that need no contestant and no grade, which are those that a recording keeps."""
    parts = prints.parts if prints else None
    # A case's or an agent's Dockerfile may choose the base, which is then among its packages.
    has_dockerfile = any(name.startswith("dockerfile:") for name in where.packages)
    has_own_base = parts.has_own_base if parts else has_dockerfile
    identity = Identity(
        version=where.openclaw_version,
        driver=where.driver,
        sandbox=where.sandbox,
        isolation=where.isolation,
        image=NOT_APPLICABLE if has_own_base or not where.image else where.image_digest,
        seconds=where.limits.seconds,
        calls=where.limits.calls,
        dollars=where.limits.dollars,
        memory=where.memory,
        packages=json.dumps(where.packages),
        build=where.built_image or NOT_APPLICABLE,
        task=prints.task if prints else None,
        checks=prints.checks if prints else None,
        criteria=prints.criteria if prints else None,
    )
    if not parts:
        return identity
    return identity._replace(
        **parts.model_dump(exclude={"agent_files", "has_own_base"}),
        agent_files=tuple(sorted(parts.agent_files.items())),
        has_parts=True,
    )


def is_case_edited(one: Identity, other: Identity) -> bool:
    """Whether the case's own prompt, files, checks or criteria differ between two trials."""
    names = "task", "test", "case_packages", "checks", "criteria"
    pairs = ((getattr(one, name), getattr(other, name)) for name in names)
    return any(own != earlier and None not in (own, earlier) for own, earlier in pairs)


class _Wording(NamedTuple):
    """How a difference in one part is said."""

    describe: Callable[[Any, Any], str]
    """Is given the trial's own value, and the one that it is compared with."""
    causes: Collection[str] = ()
    """Parts whose change changes this one too. When one of them differs, only it is named."""


def _both(name: str, causes: Collection[str] = ()) -> _Wording:
    """Gives both values, as in "driver cli, not gateway"."""
    return _Wording(f"{name} {{}}, not {{}}".format, causes)


def _words(template: str, causes: Collection[str] = ()) -> _Wording:
    return _Wording(template.format, causes)


def _other_files(own: Iterable[tuple[str, str]], usual: Iterable[tuple[str, str]]) -> str:
    paths = sorted({path for path, _ in set(own) ^ set(usual)})
    names = [one_line(path) for path in paths if path]
    if names and "" in paths:
        names.append("others")
    return "other files of the agent" + (f" ({first_few(names)})" if names else "")


def _other_judging(own: str, usual: str) -> str:
    if own.startswith(FROM_A_FIXTURE) or usual.startswith(FROM_A_FIXTURE):
        return "a judge from a fixture, which cannot be known to be the same"
    return "other criteria or settings of the judge, or evidence rendered otherwise for it"


_WORDINGS = {
    "model": _both("model"),
    "canonical_model": _both("canonical model", causes=["model"]),
    "agent": _both("agent"),
    "source": _both("moves"),
    "thinking": _both("thinking", causes=["source"]),
    "provider": _both("provider", causes=["source"]),
    "base_url": _both("base url", causes=["source"]),
    "params": _both("params", causes=["source"]),
    "routing": _both("routing", causes=["source"]),
    "context_window": _both("context window", causes=["model", "source"]),
    "max_tokens": _both("max tokens", causes=["model", "source"]),
    "arm": _words("another skill or treatment in its arm"),
    "edition": _both("edition"),
    "version": _both("OpenClaw"),
    "driver": _both("driver"),
    "sandbox": _both("sandbox"),
    "isolation": _both("isolation", causes=["source"]),
    "image": _words("another image", causes=["version"]),
    "seconds": _words("a limit of {:g} s, not {:g} s"),
    "calls": _words("a limit of {} calls, not {} calls"),
    "dollars": _words("a limit of ${:g}, not ${:g}"),
    "memory": _words("a limit of {} MB, not {} MB"),
    "task": _words("another prompt or other files in the case", causes=["edition"]),
    "test": _words("other code in the test"),
    "fixture_files": _words("other files from a fixture or the test", causes=["test"]),
    "case_variables": _words("other values of the case's variables", causes=["task"]),
    "case_packages": _words("other packages for the case"),
    "persona": _words("another model for the persona"),
    "agent_files": _Wording(_other_files, causes=["agent"]),
    "agent_config": _words("another config of the agent", causes=["agent"]),
    "config": _words(
        "another config from a fixture, or other values of the agent's variables",
        causes=["agent", "agent_config", "arm", "task"],
    ),
    "plugins": _words("other plugins, or other dependencies of them", causes=["agent", "arm"]),
    "packages": _words("other packages in the image", causes=["agent", "case_packages", "sandbox"]),
    "build": _words(
        "another build of the image",
        causes=["agent", "version", "image", "packages", "case_packages"],
    ),
    "judge": _both("judge", causes=["source"]),
    "criteria": _words("other criteria", causes=["edition"]),
    "judging": _Wording(_other_judging, causes=["judge", "criteria", "source", "edition"]),
    "checks": _words("other checks", causes=["edition"]),
    "release": _words("grading by another release of pytest-openclaw"),
    "grading": _words(
        "other checks, or another release of pytest-openclaw",
        causes=["judge", "judging", "checks", "release", "source", "edition"],
    ),
}
ALL_PARTS = frozenset(_WORDINGS)


def differences(own: Identity, usual: Identity, names: Collection[str] = ALL_PARTS) -> list[str]:
    """Words for each of those parts that is known to differ, such as "driver cli, not gateway"."""
    pairs = {n: (getattr(own, n), getattr(usual, n)) for n in _WORDINGS if n in names}
    changed = {
        name: pair
        for name, pair in pairs.items()
        if pair[0] != pair[1] and None not in pair and NOT_APPLICABLE not in pair
    }
    return [
        _WORDINGS[name].describe(*pair)
        for name, pair in changed.items()
        if changed.keys().isdisjoint(_WORDINGS[name].causes)
    ]
