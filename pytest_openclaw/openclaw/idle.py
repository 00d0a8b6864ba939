"""Waiting until OpenClaw has finished all that it has begun, by its own account of its work."""

import asyncio
import time
from pathlib import Path

from pytest_openclaw.core.errors import TransientError
from pytest_openclaw.core.text import one_line
from pytest_openclaw.network.relay import ModelTraffic
from pytest_openclaw.openclaw.gateway import GatewayDriver
from pytest_openclaw.openclaw.instance import Instance

IDLE_SECONDS = 120
"""For how long OpenClaw may be busy while no agent is at work."""

_POLL_SECONDS = 0.05
_INGRESS = Path(__file__).with_name("ingress.cjs")
_AGENT_AT_WORK = ("embedded-run", "cron-run")


async def wait_until_idle(instance: Instance, traffic: ModelTraffic) -> None:
    """Or until a limit or a fault. Only an agent's work is on its clock. Needs OpenClaw 2026.9."""
    worked = busy = looked = time.monotonic()
    channel = instance.channel
    while True:
        work = await _work(instance)
        now = time.monotonic()
        if work.keys() & _AGENT_AT_WORK:
            worked = now
        else:
            traffic.clock.excuse(now - looked)
        looked = now
        if traffic.awaits_an_answer:  # Of a side call, which has no agent at work.
            worked = now
        if traffic.fault or traffic.limit_reached:
            return
        if work and now - worked > IDLE_SECONDS:
            raise TransientError(
                f"OpenClaw did not go idle in {IDLE_SECONDS} s, though no agent was at work. "
                f"It still had: {one_line('; '.join(work.values()))}."
            )
        if work:
            busy = now
        elif now - busy >= (channel.seconds_to_settle() if channel else 0):
            break
        await asyncio.sleep(_POLL_SECONDS)
    if channel:
        channel.chats.drafts.clear()


async def _work(instance: Instance) -> dict[str, str]:
    """In words, by its kind. It is looked for in the order in which OpenClaw hands it on."""
    assert isinstance(instance.driver, GatewayDriver)
    chats = instance.channel.chats if instance.channel else None
    told = len(chats.events) if chats else 0
    work = {}
    if chats and chats.acknowledged < told:
        work["unread"] = f"a message that it has not fetched from {chats.history.channel}"
    elif told:
        for event in (await instance.sandbox.extend(_INGRESS, "unfinishedEvents"))["events"]:
            cause = f" ({one_line(event['last_error'])})" if event["last_error"] else ""
            if event["status"] == "failed":
                raise TransientError(f"OpenClaw gave up on a chat message{cause}.")
            work["queued"] = f"a chat message that it has not handled{cause}"
    # A command in the background, such as a server, may never end.
    blockers = (await instance.driver.call("gateway.restart.preflight"))["blockers"]
    work |= {one["kind"]: one["message"] for one in blockers if one["kind"] != "background-exec"}
    if chats and len(chats.events) > told:
        work["unread"] = "a message that has just been sent"
    return work
