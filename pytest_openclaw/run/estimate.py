"""What a long case may cost: its reference's calls are priced one by one, as the context grows."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from pytest_openclaw.cases.case import Case
from pytest_openclaw.cases.reference import StepMoves, flattened
from pytest_openclaw.cases.steps import Prompt
from pytest_openclaw.cases.waiting import MOST_RUNS, planned_period
from pytest_openclaw.core.usage import CHARACTERS_PER_TOKEN, Prices
from pytest_openclaw.core.workspace import Tree
from pytest_openclaw.network.script import Move, SubAgent
from pytest_openclaw.run.spec import TrialSpec

_PROMPT_TOKENS = 11_000
"""OpenClaw's own prompt and tools, which begin every call."""
_MOST_RESULT_TOKENS = 12_000
"""OpenClaw cuts a longer result."""
_SUMMARY_TOKENS = 20_000
"""What is left of a conversation after OpenClaw has summarised it."""
_MOST_CALLS_OF_A_SHORT_CASE = 10


@dataclass(frozen=True)
class _Habits:
    """How a model is assumed to work."""

    calls_a_move: int
    calls_a_run: int
    """Of a job or a heartbeat for which the reference has no moves."""
    output_tokens: int
    """Of each call, besides the move itself."""
    result_tokens: int
    keeps_cache: bool
    """Whether the provider's cache lasts from one turn to the next."""


_DIRECT = _Habits(1, 1, 100, 300, keeps_cache=True)
_THOROUGH = _Habits(3, 3, 600, 1_000, keeps_cache=False)
BASIS = (
    "each case's stored trials, or else its reference, at 1 to 3 calls for each move, job and "
    "heartbeat, with the context growing and cached"
)


def is_long(case: Case) -> bool:
    calls = len(_calls(case.moves))
    return bool(calls) and (case.moves_the_clock or calls > _MOST_CALLS_OF_A_SHORT_CASE)


def _calls(moves: Iterable[Move]) -> list[Move]:
    return [
        call
        for move in flattened(moves)
        for call in (move.moves if isinstance(move, SubAgent) else [move])
    ]


def cost_from_reference(spec: TrialSpec, prices: Prices) -> tuple[float, float]:
    """For a model that goes straight to the answer, and for one that looks around."""
    seed = spec.case.starting_workspace(spec.agent)
    low, high = (
        _Conversation(spec, seed, prices, habits).play() for habits in (_DIRECT, _THOROUGH)
    )
    return low, high


class _Conversation:
    """Adds up what a case's calls cost. All are taken to be in one conversation at a time."""

    def __init__(self, spec: TrialSpec, seed: Tree, prices: Prices, habits: _Habits) -> None:
        self._spec, self._seed, self._prices, self._habits = spec, seed, prices, habits
        self._tokens, self._cached, self._dollars = _PROMPT_TOKENS, 0, 0.0

    def play(self) -> float:
        case = self._spec.case
        shared = iter(flattened(one for one in case.moves if not isinstance(one, StepMoves)))
        for number, (step, runs) in enumerate(zip(case.turns, self._runs(), strict=True), start=1):
            own = _calls(m for m in case.moves if isinstance(m, StepMoves) and m.step == number)
            if isinstance(step, Prompt):
                if step.new_conversation:
                    self._tokens, self._cached = _PROMPT_TOKENS, min(self._cached, _PROMPT_TOKENS)
                self._tokens += len(step.prompt) // CHARACTERS_PER_TOKEN
                tools = () if own else takewhile(lambda move: move.reply is None, shared)
                self._turn(own or [*_calls(tools), Move(reply="")])
            elif own:
                self._turn(own)
            for _ in range(runs - sum(move.reply is not None for move in own)):
                self._quiet_run()
        return self._dollars

    def _runs(self) -> Iterator[int]:
        """The jobs and heartbeats that are known to fall due, shared out by the steps' lengths."""
        case, schedule, given = self._spec.case, self._spec.schedule, 0
        start, end = planned_period(case, case.turns, schedule.zone)
        for count in range(1, len(case.turns) + 1):
            passed = planned_period(case, case.turns[:count], schedule.zone)[1] - start
            share = passed / (end - start) if passed else 0
            due = round(min(schedule.expected_runs, MOST_RUNS) * share)
            yield due - given
            given = due

    def _turn(self, moves: Sequence[Move]) -> None:
        habits = self._habits
        self._cached *= habits.keeps_cache
        for move in moves:
            for _ in range(habits.calls_a_move - 1):
                self._call(0, habits.result_tokens)
            said = json.dumps(move.arguments) if move.reply is None else move.reply
            self._call(len(said) // CHARACTERS_PER_TOKEN, self._result_tokens(move))

    def _quiet_run(self) -> None:
        """It reads the conversation, and leaves next to nothing in it."""
        before = self._tokens
        self._cached *= self._habits.keeps_cache
        for _ in range(self._habits.calls_a_run):
            self._call(0, self._habits.result_tokens)
        self._tokens = min(self._tokens, before)
        self._cached = min(self._cached, self._tokens)

    def _result_tokens(self, move: Move) -> int:
        if move.tool == "read" and (file := self._seed.get(str(move.arguments.get("path")))):
            return min(len(file.data) // CHARACTERS_PER_TOKEN, _MOST_RESULT_TOKENS)
        return self._habits.result_tokens if move.reply is None else 0

    def _call(self, said: int, result: int) -> None:
        tokens, cached = self._tokens, self._cached
        output = said + self._habits.output_tokens
        self._dollars += self._prices.of(tokens, output, cached, tokens - cached)
        # Most of the further output is reasoning, which is not sent again.
        self._cached, self._tokens = tokens, tokens + said + _DIRECT.output_tokens + result
        if self._tokens > self._spec.model_settings.context_window - _SUMMARY_TOKENS:
            self._tokens = min(self._tokens, _PROMPT_TOKENS + _SUMMARY_TOKENS)
            self._cached = min(self._cached, _PROMPT_TOKENS)
