"""Guessing the next trial's sandbox, so that it can start while this trial waits for its model.

A wrong guess costs a start and nothing else: a trial takes only a sandbox that is what it needs.
"""

from pytest_openclaw.errors import OpenClawError
from pytest_openclaw.run.reuse import stored_trials
from pytest_openclaw.run.run import Run
from pytest_openclaw.run.setup import Planned, Setup
from pytest_openclaw.runtime.instance import Blueprint


def foresee(run: Run, present: Planned, setup: Setup) -> Blueprint | None:
    if not (setup.settings.start_ahead and (planned := run.next_up) and planned.contestant.is_live):
        return None
    if run.options.run.resume and any(stored_trials(run.earlier_runs, planned.slot)):
        return None
    try:
        if not planned.overridden - {"openclaw_judge", "openclaw_workspace"}:
            setup = run.default_setup(planned)
        elif (planned.contestant, planned.overridden) == (present.contestant, present.overridden):
            # Its fixtures have not run yet, but they are those that this trial had.
            setup = run.setup(
                planned, setup.contestant, setup.agent, setup.settings, setup.fragment
            )
        else:
            return None
        blueprint = setup.blueprint(planned.case.starting_workspace(setup.agent))
    except OpenClawError:  # It is for that trial to report.
        return None
    return blueprint if setup.isolation == "fresh" else None
