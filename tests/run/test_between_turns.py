"""What happens in a wait, a restart or a chat while no turn watches, on a made-up gateway."""

import asyncio
from datetime import UTC
from unittest.mock import AsyncMock, Mock

import pytest

from pytest_openclaw import Case, StepContext
from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.chat import ButtonTurn, ChatTurn, ReactionTurn
from pytest_openclaw.cases.conversation import Restart
from pytest_openclaw.cases.user import User
from pytest_openclaw.cases.waiting import Wait
from pytest_openclaw.core.chats import Button
from pytest_openclaw.core.errors import TransientError
from pytest_openclaw.core.trajectory import ModelCall, ToolCall, Turn
from pytest_openclaw.network.chats import Chats
from pytest_openclaw.openclaw.driver import ConfigRefused
from pytest_openclaw.openclaw.gateway import GatewayDriver
from pytest_openclaw.openclaw.roster import Roster
from pytest_openclaw.run.attempt import Attempt
from pytest_openclaw.run.schedule import TrialSchedule
from pytest_openclaw.run.user import SimulatedUser
from support.chats import HOUSEHOLD

AT_WORK = [{"kind": "embedded-run", "message": "1 run"}]


class FakeGateway(GatewayDriver):
    def __init__(self):
        self.blockers, self.listings = list, [[]]

    async def call(self, method, **_):
        if method == "cron.list":
            return {"jobs": self.listings.pop(0) if self.listings[1:] else self.listings[0]}
        blockers = self.blockers() if method == "gateway.restart.preflight" else None
        return {"blockers": blockers, "enabled": True, "sessions": []}


def after_a_turn(seconds=600):
    spec = Mock(limits=Mock(seconds=seconds), case=Case(), start_time=None)
    spec.schedule.zone = UTC
    attempt = Attempt(Mock(), spec, {}, Mock(), None, None)
    instance = Mock(driver=FakeGateway(), channel=None, roster=Roster.of({}))
    instance.sandbox.memory_kills = AsyncMock(return_value=0)
    instance.sandbox.extend = AsyncMock(return_value={"events": []})
    attempt.lease.instance = instance
    attempt.context.places.update(site="", workspace="")
    clock = Mock(now=attempt.wall_clock.now, zone=UTC, advance_to=AsyncMock(), begin=AsyncMock())
    attempt.step_context = StepContext(
        instance, attempt.traffic, attempt._take_turn, Mock(), str, {}, Mock(), wall_clock=clock
    )
    attempt.trajectory.turns.append(Turn(prompt="Go."))
    return attempt, instance


def run(work):
    asyncio.run(asyncio.wait_for(work, 30))


def test_work_that_a_message_left_running_is_held_to_the_time_limit_in_a_wait():
    attempt, instance = after_a_turn(seconds=0.1)
    instance.driver.blockers = lambda: AT_WORK
    run(attempt.run_step(Wait(wait="1d")))
    assert attempt.trajectory.turns[-1].stopped == "time"


def test_a_providers_fault_in_that_work_is_not_scored():
    attempt, instance = after_a_turn()
    instance.driver.blockers = lambda: (
        setattr(attempt.traffic, "fault", TransientError("503")) or []
    )
    with pytest.raises(TransientError, match="503"):
        run(attempt.run_step(Wait(wait="1d")))


def test_a_gateway_that_the_agent_broke_stops_the_trial_though_no_message_follows():
    attempt, instance = after_a_turn()
    instance.restart = AsyncMock(side_effect=ConfigRefused("no such key"))
    run(attempt.run_step(Restart(restart=True)))
    assert attempt.trajectory.turns[-1].stopped == "crash"


def test_the_first_wait_does_not_begin_before_the_heartbeat_is_scheduled():
    attempt, instance = after_a_turn()
    instance.driver.listings = [[], [{"id": "h", "declarationKey": "heartbeat:main"}]]
    schedule = TrialSchedule(Case(heartbeat={"every": "6h"}), Agent(), {})
    run(schedule.set_up(attempt.step_context, {}))
    assert len(instance.driver.listings) == 1


def in_a_chat(*replies, before=lambda attempt: None):
    """The assistant has sent a button, and answers each event with the next of these."""
    attempt, instance = after_a_turn()
    setup, replies = HOUSEHOLD.chat_setup({}), list(replies)
    instance.channel = setup.channel(chats := Chats(setup))
    chats.send("owner", "Pizza?", [Button(label="Yes", data="yes")])

    def answer():
        if chats.acknowledged < len(chats.events):
            chats.acknowledged = len(chats.events)
            attempt.traffic.requests += 1
            before(attempt)
            chats.send("owner", replies.pop(0))
        return []

    instance.driver.blockers = answer
    return attempt, chats


@pytest.mark.parametrize("step", [ButtonTurn("press", label="Yes"), ReactionTurn("it", emoji="👍")])
def test_a_question_after_a_button_or_a_reaction_is_answered_in_words(step):
    attempt, chats = in_a_chat("Which size?", "Ordered.")
    rules = User(answers=[{"when": "size", "say": "Large"}])
    attempt.user = SimulatedUser(rules, None, attempt.step_context)
    run(attempt.run_step(step))
    assert [one.text for one in chats.history.messages if one.sender] == ["Large"]


WARNING = "⚠️ The airline's site gave a connection error."


def test_a_warning_that_the_agent_sends_with_a_tool_is_no_fault_of_the_machine():
    sent = ModelCall(turn=2, tool_calls=[ToolCall(name="message", arguments={"message": WARNING})])
    attempt, _ = in_a_chat(WARNING, before=lambda attempt: attempt.trajectory.calls.append(sent))
    run(attempt.run_step(ChatTurn("Is it late?")))
    assert (attempt.trajectory.turns[-1].reply, attempt.trajectory.turns[-1].problem) == (
        WARNING,
        None,
    )


def test_an_earlier_warning_of_the_agents_hides_no_fault_of_the_machine():
    attempt, _ = in_a_chat("⚠️ Agent failed: ENOSPC")
    attempt.trajectory.calls.append(ModelCall(turn=1, text=WARNING))
    with pytest.raises(TransientError, match="ENOSPC"):
        run(
            attempt._take_or_fail(
                Turn(prompt=""), lambda: ChatTurn("").answer(attempt.step_context, "Hi")
            )
        )
