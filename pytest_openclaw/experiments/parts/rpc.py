"""The gateway behind a stage."""

from pytest_openclaw.cases.director import Stage
from pytest_openclaw.errors import NotRun
from pytest_openclaw.runtime.gateway import Gateway


def gateway_of(stage: Stage) -> Gateway:
    if not isinstance(stage.instance.driver, Gateway):
        raise NotRun("hooks and jobs need a gateway, which --openclaw-driver=cli does not start")
    return stage.instance.driver
