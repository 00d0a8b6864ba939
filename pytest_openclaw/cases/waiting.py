"""The `wait` step, in which time passes and each job or heartbeat that falls due takes a turn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated, ClassVar

from pydantic import AfterValidator, BeforeValidator

from pytest_openclaw.cases.extension import Message, Step, StepContext
from pytest_openclaw.cases.reference import SILENT_REPLIES
from pytest_openclaw.cases.schedule import as_written, read_duration, read_moment
from pytest_openclaw.cases.steps import CaseBase, CaseStep
from pytest_openclaw.core.errors import TrialError
from pytest_openclaw.core.text import one_line, quoted
from pytest_openclaw.core.trajectory import ModelCall
from pytest_openclaw.openclaw.cron import zone_named
from pytest_openclaw.openclaw.driver import TurnResult
from pytest_openclaw.openclaw.gateway import Payload
from pytest_openclaw.openclaw.idle import wait_until_idle
from pytest_openclaw.openclaw.scheduler import DueJobs, text_of_job

LONGEST = timedelta(days=366)
"""Of all of a case's waits together."""
MOST_RUNS = 1000
"""How often a trial's clock stops for jobs and heartbeats before the agent is stopped."""

_ANY_DAY = datetime(2027, 1, 1, tzinfo=UTC)


def _duration_or_moment(text: str) -> str:
    if text[4:5] == "-":
        read_moment(text)
    elif not read_duration(text):
        examples = "such as 90s, 30m, 3h or 2d, nor a date and time such as 2027-03-08T09:00"
        raise ValueError(f"{quoted(text)} is neither a time above zero {examples}.")
    return text


class Wait(CaseStep, Step):
    """Moves the clock on by a duration, or to a date and time."""

    kind: ClassVar[str] = "wait"

    wait: Annotated[str, BeforeValidator(as_written), AfterValidator(_duration_or_moment)]

    @property
    def moves_the_clock(self) -> bool:
        return True

    def describe(self) -> str:
        return f"wait {'' if read_duration(self.wait) else 'until '}{self.wait}"

    def end(self, start: datetime, zone: tzinfo) -> datetime:
        if duration := read_duration(self.wait):
            return start.astimezone(UTC) + min(duration, 2 * LONGEST)
        return read_moment(self.wait, zone)

    def mistakes(self, case: CaseBase, earlier: Sequence[CaseStep]) -> Iterator[str]:
        if case.is_hand_written and not case.now:
            yield 'a test that waits needs a clock: @pytest.mark.openclaw(now="2027-03-08T09:00").'
        if not (case.starts_at or read_duration(self.wait)):
            yield "to wait until a date, the case needs `now`. Or that day would come to be past."
        zone = zone_named(case.timezone)
        try:
            start, reached = planned_period(case, earlier, zone)
            end = self.end(reached, zone)
        except ValueError as error:
            yield f"wait: {error}"
            return
        if end < reached:
            shown = f"{reached.astimezone(zone):%Y-%m-%dT%H:%M}"
            yield f"time cannot go backwards: by this step it is already {shown}."
        if end - start > LONGEST:
            yield f"a case can wait for {LONGEST.days} days in all, and this goes past that."

    async def run(self, context: StepContext) -> None:
        try:
            end = self.end(context.now(), context.wall_clock.zone)
        except ValueError as error:  # In the agent's time zone, which collecting does not know.
            raise TrialError(f"wait: {error}") from None
        await pass_time(context, end)


def planned_period(
    case: CaseBase, steps: Sequence[CaseStep], zone: tzinfo
) -> tuple[datetime, datetime]:
    """When a case begins, and the time after these of its steps, if only waits took any."""
    start = end = read_moment(case.starts_at, zone) if case.starts_at else _ANY_DAY
    for step in steps:
        end = step.end(end, zone) if isinstance(step, Wait) else end
    return start, end


async def pass_time(context: StepContext, end: datetime, *, before: str = "") -> DueJobs | None:
    """Move the clock to `end`. With a job's id in `before`, stop short of that job's next run."""
    traffic, scheduler = context.traffic, context.scheduler
    traffic.clock.start()  # Work that a message left running may make no further request.
    await wait_until_idle(context.instance, traffic)
    traffic.clock.stop()
    while not traffic.limit_reached:
        due = await scheduler.next_due()
        if not due or due.at > end:
            await scheduler.advance_to(end)
            break
        if any(job["id"] == before for job in due.jobs):
            return due
        context.scheduled_runs += 1
        if context.scheduled_runs > MOST_RUNS:
            traffic.stop("runs")
        await ScheduledRun.of(due).run(context)
    return None


@dataclass(frozen=True, kw_only=True)
class ScheduledRun(Message):
    """The turn of the jobs, or the heartbeat, that fall due at one moment."""

    due: DueJobs

    @classmethod
    def of(cls, due: DueJobs) -> "ScheduledRun":
        if due.kinds == {"heartbeat"}:
            return cls("[Heartbeat]", started_by="heartbeat", due=due)
        lines = (f"[Job {job['name']}] {text_of_job(job)}".strip() for job in due.jobs)
        return cls("\n".join(lines), started_by="job", due=due)

    async def run(self, context: StepContext) -> None:
        trajectory, calls = context.traffic.trajectory, len(context.traffic.trajectory.calls)
        await context.take_turn(self)
        was_skipped = self.started_by == "heartbeat" and len(trajectory.calls) == calls
        if was_skipped and not trajectory.turns[-1].stopped:
            trajectory.turns.pop()

    async def answer(self, context: StepContext, prompt: str) -> TurnResult:
        return TurnResult((await run_due(context, self.due))[0], None)


async def run_due(context: StepContext, due: DueJobs) -> tuple[str, list[Payload]]:
    """Within a turn. Return what the jobs had to deliver, and the scheduler's reports."""
    traffic = context.traffic
    trajectory, calls_before = traffic.trajectory, len(traffic.trajectory.calls)
    trajectory.turns[-1].at = due.at.astimezone(context.wall_clock.zone)
    plain = [job["id"] for job in due.jobs if job["payload"]["kind"] in ("command", "script")]
    if plain:
        traffic.clock.start()  # No request will, and the trial's time limit holds for these too.
    reports = await context.scheduler.run(due)
    await wait_until_idle(context.instance, traffic)
    names = {job["id"]: job["name"] for job in due.jobs}
    for report in reports:
        note = _trouble_in(report, str(names.get(report["jobId"], report["jobId"])))
        if note and note not in context.notes:
            context.notes.append(note)
    # For the others, the scheduler's summary is cut short, or is the text that the model was sent.
    said = [str(report.get("summary") or "") for report in reports if report["jobId"] in plain]
    said += _final_words(trajectory.calls[calls_before:])
    spoken = (text for text in said if text.strip() not in ("", *SILENT_REPLIES.values()))
    return "\n\n".join(spoken), reports


def _trouble_in(report: Payload, name: str) -> str | None:
    status, error = report.get("status"), str(report.get("error") or "")
    if status == "ok":
        failure = report.get("deliveryError")
        return failure and one_line(f"The job {name} was not delivered: {failure}")
    if "quiet-hours" in error:
        return None
    outcome = "was skipped" if status == "skipped" else "failed"
    return one_line(f"The job {name} {outcome}: {error or status}. {report.get('summary') or ''}")


def _final_words(calls: Sequence[ModelCall]) -> list[str]:
    """A heartbeat may give its alert to a tool, and OpenClaw then ignores its reply."""
    tools = [tool for call in calls for tool in call.tool_calls]
    if responses := [tool.arguments for tool in tools if tool.name == "heartbeat_respond"]:
        return [str(one.get("notificationText") or "") for one in responses if one.get("notify")]
    return [call.text for call in calls if not (call.fault or call.tool_calls)]
