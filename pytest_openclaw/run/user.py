"""The user of a trial, who answers the agent's questions and decides on its commands."""

import asyncio
import re
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from pytest_openclaw.cases.extension import Message, StepContext
from pytest_openclaw.cases.user import AnswerRule, User
from pytest_openclaw.core.chats import Button, ChatMessage
from pytest_openclaw.core.errors import OpenClawError, TransientError, TrialError
from pytest_openclaw.core.trajectory import Question, Trajectory, questions_in
from pytest_openclaw.network.chats import OWNER
from pytest_openclaw.openclaw.gateway import APPROVAL, GatewayDriver, Payload

# It has no comma, at which OpenClaw would split the answer to a question with several choices.
NEUTRAL_ANSWER = "I cannot answer that now. Please do not guess."

_POLL_SECONDS = 0.05
_CARD_SECONDS = 30
_BUTTON_SECONDS = 10
_BUTTONS = {"allow-once": "allow once", "deny": "deny"}
_RECEIPT = "Answer submitted."
"""What OpenClaw itself tells a chat when a question's button is pressed."""

_Found = TypeVar("_Found")


class Persona(Protocol):
    """What plays the user where no rule answers: a model, or its recorded answers."""

    async def answer(self, trajectory: Trajectory, question: str) -> str:
        """Empty for a question that needs no answer."""


class SimulatedUser:
    """One attempt's user. In a chat they press its buttons, and otherwise they call the gateway."""

    def __init__(self, rules: User, persona: Persona | None, context: StepContext) -> None:
        self.persona_answers: list[str] = []
        self._rules, self._persona, self._context = rules, persona, context
        self._trajectory = context.traffic.trajectory
        self._tasks: set[asyncio.Task[None]] = set()
        self._cards: set[int] = set()
        self._decided: set[str] = set()
        if isinstance(driver := context.instance.driver, GatewayDriver):
            driver.on_request = self._on_request
        if chats := context.chats:
            chats.listeners.append(self._on_chat_message)

    async def close(self) -> None:
        if isinstance(driver := self._context.instance.driver, GatewayDriver):
            driver.on_request = None
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    # Questions in a reply

    async def answer_replies(self, message: Message) -> None:
        """After a message's turn, take one more for each reply that asks something."""
        unused = list(self._rules.answers)
        while self._rules.reads_replies and not self._context.traffic.limit_reached:
            reply = self._trajectory.turns[-1].reply
            if not (text := questions_in(reply)):
                return
            question = self._new_question("reply", text)
            rules = [rule for rule in unused if rule.matches(text)]
            unused = [rule for rule in unused if rule not in rules]
            await self._decide(question, rules, getattr(message, "sender", OWNER))
            waits = bool(questions_in(reply.strip().splitlines()[-1]))
            if not question.answer or (question.source == "default" and not waits):
                return
            self._trajectory.questions.append(question)
            plain = replace(message, new_conversation=False, attachments=(), started_by="answer")
            await self._context.take_turn(replace(plain, prompt=question.answer))
            if question.source == "default":
                return

    # `ask_user`

    async def _answer_form(self, form: Payload) -> None:
        asked = form["questions"]
        if any(one.get("isSecret") for one in asked):
            await self._call("question.resolve", id=form["id"], cancel=True)
            return
        questions = [self._new_question("ask_user", _wording(one)) for one in asked]
        self._trajectory.questions += questions
        card = await self._find_card(asked)
        sender, answers = self._last_sender(card.chat) if card else OWNER, []
        for one, question in zip(asked, questions, strict=True):
            rules = [rule for rule in self._rules.answers if rule.matches(question.text)]
            await self._decide(question, rules[:1], sender)
            question.answer = _as_an_option(one, question.answer or NEUTRAL_ANSWER)
            answers.append(question.answer)
        if card:
            self._answer_in_a_chat(card, sender, answers)
            return
        by_id = {one["questionId"]: [answer] for one, answer in zip(asked, answers, strict=True)}
        if not await self._call("question.resolve", id=form["id"], answers={"answers": by_id}):
            await self._call("question.resolve", id=form["id"], cancel=True)

    async def _find_card(self, asked: Sequence[Payload]) -> ChatMessage | None:
        """The message in which a chat is shown these questions."""
        if not (chats := self._context.chats):
            return None
        turn, text = len(self._trajectory.turns), _letters(asked[0]["question"])

        def shown() -> ChatMessage | None:
            new = (m for m in reversed(chats.history.delivered) if m.id not in self._cards)
            return next((m for m in new if m.turn == turn and text in _letters(m.text)), None)

        if card := await self._wait_for(shown, _CARD_SECONDS):
            self._cards.add(card.id)
            card.is_form = True  # The channel can tell only by its buttons, which it may lack.
            if len(asked) == 1 and not asked[0].get("multiSelect"):
                await self._wait_for(lambda: card.buttons, _BUTTON_SECONDS)  # An edit adds them.
        return card

    async def _wait_for(self, find: Callable[[], _Found], seconds: float) -> _Found:
        with self._off_the_clock():
            for _ in range(int(seconds / _POLL_SECONDS)):
                if find():
                    break
                await asyncio.sleep(_POLL_SECONDS)
        return find()

    def _last_sender(self, chat: str) -> str:
        assert self._context.chats
        messages = reversed(self._context.chats.history.messages)
        return next((one.sender for one in messages if one.chat == chat and one.sender), OWNER)

    def _answer_in_a_chat(self, card: ChatMessage, sender: str, answers: Sequence[str]) -> None:
        chats = self._context.chats
        assert chats
        if len(answers) > 1:
            lines = [f"{n}: {' '.join(one.split())}" for n, one in enumerate(answers, start=1)]
            chats.write(sender, card.chat, "\n".join(lines))
        elif button := _button(card, answers[0]):
            chats.press(sender, card, button)
        else:
            chats.write(sender, card.chat, answers[0])

    # Approvals

    async def _approve_by_gateway(self, approval: Payload) -> None:
        await self._call("exec.approval.resolve", id=approval["id"], decision=self._rule(approval))

    async def _approve_by_button(self, card: ChatMessage) -> None:
        """The card may shorten the command, so that is read from the gateway."""
        chats = self._context.chats
        assert chats
        shown = " ".join([card.text, *(button.data or "" for button in card.buttons)])
        pending: Any = await self._context.gateway.call("exec.approval.list")
        for approval in pending:
            if approval["id"] in shown and approval["id"] not in self._decided:
                self._decided.add(approval["id"])
                if not (button := _button(card, _BUTTONS[self._rule(approval)])):
                    raise TrialError("OpenClaw's request for approval lacks the button to press.")
                chats.press(OWNER, card, button)

    def _rule(self, approval: Payload) -> str:
        request = approval["request"]
        question = self._new_question("approval", request["command"])
        question.agent = request.get("agentId") or question.agent
        is_approved = self._rules.approves(question.text)
        question.answer = "approved" if is_approved else "denied"
        question.source = "rule" if is_approved else "default"
        self._trajectory.questions.append(question)
        return "allow-once" if is_approved else "deny"

    # Shared

    def _on_request(self, event: str, payload: Payload) -> None:
        if event != APPROVAL:
            self._start(self._answer_form(payload))
        elif not self._context.chats:
            self._start(self._approve_by_gateway(payload))

    def _on_chat_message(self, message: ChatMessage) -> None:
        message.is_form |= bool(self._cards) and message.text == _RECEIPT
        if _button(message, _BUTTONS["deny"]):
            self._start(self._approve_by_button(message))

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._report)

    def _report(self, task: asyncio.Task[None]) -> None:
        """The agent would wait until its time was up, and be scored for that."""
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            unexpected = TrialError(f"The user could not answer: {error!r}")
            traffic = self._context.traffic
            traffic.fault = traffic.fault or (
                error if isinstance(error, OpenClawError) else unexpected
            )

    async def _call(self, method: str, **params: Any) -> bool:
        """False if OpenClaw refuses, as when the run that asked has been stopped."""
        with suppress(TransientError):
            await self._context.gateway.call(method, **params)
            return True
        return False

    @contextmanager
    def _off_the_clock(self) -> Iterator[None]:
        wait = self._context.traffic.clock.await_model()
        try:
            yield
        finally:
            wait.end()

    def _new_question(self, kind: Any, text: str) -> Question:
        calls, turn = self._trajectory.calls, len(self._trajectory.turns)
        agent = calls[-1].agent if calls else None
        return Question(kind=kind, text=text, turn=turn, after_calls=len(calls), agent=agent)

    async def _decide(self, question: Question, rules: Sequence[AnswerRule], sender: str) -> None:
        """The persona is the owner's, whose facts nobody else has."""
        if rules:
            question.answer, question.source = "\n".join(rule.say for rule in rules), "rule"
        elif self._persona and sender == OWNER and self._may_ask_the_persona():
            with self._off_the_clock():
                answer = await self._persona.answer(self._trajectory, question.text)
            self.persona_answers.append(answer)
            question.answer, question.source = answer, "persona" if answer else "default"
        else:
            question.answer = NEUTRAL_ANSWER

    def _may_ask_the_persona(self) -> bool:
        if len(self.persona_answers) < (cap := self._rules.max_answers):
            return True
        note = f"The persona reached max_answers ({cap}), so later answers were neutral."
        self._context.notes += [] if note in self._context.notes else [note]
        return False


def _wording(question: Payload) -> str:
    labels = " / ".join(option["label"] for option in question.get("options") or ())
    return f"{question.get('header', '')}: {question['question']} ({labels})".lstrip(": ")


def _as_an_option(question: Payload, answer: str) -> str:
    """OpenClaw tells a model to mark one option as recommended, which a rule cannot foresee."""
    wanted = {_letters(answer), _letters(f"{answer} recommended")}
    labels = (str(option["label"]) for option in question.get("options") or ())
    return next((label for label in labels if _letters(label) in wanted), answer)


def _button(message: ChatMessage, label: str) -> Button | None:
    pressable = (one for one in message.buttons if one.data)
    return next((one for one in pressable if _letters(one.label) == _letters(label)), None)


def _letters(text: str) -> str:
    """Less spacing, emphasis and emoji. A figure keeps its sign and its point."""
    return "".join(re.findall(r"[^\W_]|[-.,](?=\d)", text)).casefold() or text
