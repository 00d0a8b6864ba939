"""Exports for other tools: CSV, and Harbor's Agent Trajectory Interchange Format."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from pytest_openclaw.core.record import Record
from pytest_openclaw.core.text import one_line
from pytest_openclaw.core.trajectory import ModelCall, Trajectory
from pytest_openclaw.core.usage import Usage
from pytest_openclaw.reporting.causes import CauseKind
from pytest_openclaw.results.board import Standings
from pytest_openclaw.results.estimators import FINAL_TRIALS
from pytest_openclaw.results.rows import BoardRow
from pytest_openclaw.results.summary import RecordSummary

_Value = str | float | None
Json = dict[str, Any]

# A spreadsheet that parts cells at semicolons begins a new one there.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_CONVERTED = re.compile(
    rf"[\d\s.,:/%$()e+-]*\d[\d\s.,:/%)e+-]*|true|false|({_MONTH})[a-z]*[ -]?\d+", re.I
)


def board_csv(standings: Standings) -> str:
    return _csv(map(_of_row, standings.board.rows))


def trials_csv(standings: Standings, cause_of: Callable[[RecordSummary], CauseKind | None]) -> str:
    return _csv(
        _of_trial(row, standings.public_name(trial.case.id), trial, cause_of(trial))
        for row, trials in standings.rows()
        for trial in trials
    )


def _kind(row: BoardRow) -> str:
    return "model" if row.contestant.is_live else row.contestant.kind


def _of_row(row: BoardRow) -> dict[str, _Value]:
    def ends(name: str, pair: tuple[float, float] | None) -> dict[str, _Value]:
        return dict(zip((f"{name}_from", f"{name}_to"), pair or (None, None), strict=True))

    return {
        "contestant": row.contestant.label,
        "model": row.contestant.model,
        "kind": _kind(row),
        "apart": row.apart,
        "rank": row.rank,
        **ends("rank", row.rank_range),
        "score": row.score,
        **ends("score", row.interval),
        "final_score": row.final_score,
        **ends("final_score", row.final_interval),
        "pass_rate": row.pass_rate,
        "pass_any_of_3": row.pass_any.get(FINAL_TRIALS),
        "pass_all_of_3": row.pass_all.get(FINAL_TRIALS),
        **row.model_dump(include={"cases", "scored", "errors", "planned"}),
        "flaky_cases": len(row.flaky),
        "stopped": sum(row.stopped.values()),
        "cost_per_trial": row.cost_per_trial.cost if row.cost_per_trial else None,
        "cost_per_pass": row.cost_per_pass.cost if row.cost_per_pass else None,
        **row.usage.model_dump(include={"cost", "cost_basis"}),
        **row.model_dump(include={"tokens_per_trial", "median_seconds", "p95_seconds"}),
    }


def _of_trial(
    row: BoardRow, case: str, trial: RecordSummary, cause: CauseKind | None
) -> dict[str, _Value]:
    return {
        "contestant": row.contestant.label,
        "kind": _kind(row),
        "apart": row.apart,
        "case": case,
        "domain": trial.case.domain,
        "run": trial.run,
        "trial": trial.trial,
        "outcome": trial.outcome,
        "score": trial.score if trial.is_scored else None,
        "stopped": trial.stopped,
        "seconds": trial.seconds,
        **trial.usage.model_dump(),
        "cause": cause.key if cause else None,
    }


def _csv(rows: Iterable[Mapping[str, _Value]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for number, row in enumerate(rows):
        if not number:
            writer.writerow(row)
        writer.writerow(as_text(v) if isinstance(v, str) else v for v in row.values())
    return f"\ufeff{text.getvalue()}"  # Excel reads UTF-8 only after this mark.


def as_text(text: str) -> str:
    """An apostrophe goes before what would be taken for a formula, a number or a date."""
    text = _FORMULA.sub(r"\1'", one_line(text, 2000))
    return f"'{text}" if _CONVERTED.fullmatch(text) else text


def as_atif(record: Record, trajectory: Trajectory) -> Json:
    """A trial in Harbor's Agent Trajectory Interchange Format."""
    steps = [{"step_id": n, **step} for n, step in enumerate(_steps(trajectory), start=1)]
    used = Usage.total(call.usage for call in trajectory.calls if not call.fault)
    who, where = record.contestant, record.environment
    return {
        "schema_version": "ATIF-v1.6",
        "session_id": record.id,
        "agent": {
            "name": "openclaw",
            "version": (where and where.openclaw_version) or "unknown",
            "model_name": who.model,
            "extra": who.model_dump(include={"label", "agent", "is_live", "is_replayed", "arm"}),
        },
        "steps": steps,
        "final_metrics": {
            **{f"total_{name}": value for name, value in _metrics(used).items()},
            "total_steps": len(steps),
        },
        "extra": {
            "case": record.case.id,
            "score": record.grade.score if record.grade else None,
            **record.model_dump(include={"run", "trial", "outcome", "stopped"}),
        },
    }


def _steps(trajectory: Trajectory) -> Iterator[Json]:
    """Tries that failed are left out, as the agent saw nothing of them."""
    if trajectory.system_prompt:
        yield {"source": "system", "message": trajectory.system_prompt}
    for earlier in trajectory.history:
        yield {"source": "user", "message": earlier.prompt, "extra": {"history": True}}
        yield {"source": "agent", "message": earlier.reply, "extra": {"history": True}}
    for number, turn in enumerate(trajectory.turns, start=1):
        extra = turn.model_dump(include={"new_conversation", "started_by"}, exclude_defaults=True)
        source = "user" if turn.is_the_users else "system"
        yield {"source": source, "message": turn.prompt, **({"extra": extra} if extra else {})}
        for index, call in enumerate(trajectory.calls):
            if call.turn == number and not call.fault:
                yield _agent_step(call, index)


def _agent_step(call: ModelCall, index: int) -> Json:
    # Providers repeat ids, so ours are by position.
    tools = {f"call_{index}_{n}": tool for n, tool in enumerate(call.tool_calls)}
    results = [
        {"source_call_id": name, "content": tool.result}
        for name, tool in tools.items()
        if tool.result is not None
    ]
    optional = {
        "model_name": call.model,
        "reasoning_content": call.reasoning,
        "tool_calls": [
            {"tool_call_id": name, "function_name": tool.name, "arguments": tool.arguments}
            for name, tool in tools.items()
        ],
        "observation": results and {"results": results},
    }
    given = {name: value for name, value in optional.items() if value}
    return {"source": "agent", "message": call.text, **given, "metrics": _metrics(call.usage)}


def _metrics(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "cached_tokens": usage.cached_tokens,
        **({} if usage.cost_basis == "unknown" else {"cost_usd": usage.cost}),
    }
