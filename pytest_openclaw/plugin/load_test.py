"""The test that a plugin installs and loads. It needs no evals and no model."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from pytest_openclaw.cases.case import Case
from pytest_openclaw.core.errors import NotRun, OpenClawError
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.text import printable
from pytest_openclaw.extensions.experiments.plugin import Plugin, WithPlugin
from pytest_openclaw.plugin.state import options_of, run_of
from pytest_openclaw.run.loading import report_loading
from pytest_openclaw.run.settings import NOOP, Contestant
from pytest_openclaw.run.spec import PlannedTrial


class ManifestCollector(pytest.File):
    """Collects the load test of the plugin that a manifest describes."""

    def collect(self) -> Iterator[pytest.Item]:
        try:
            plugin = Plugin.read(self.path.parent)
        except OpenClawError as error:
            raise self.CollectError(str(error)) from None
        if self.config.getoption("openclaw_regrade", None):
            return
        options = options_of(self.config)
        for version in dict.fromkeys(who.openclaw_version for who in options.contestants):
            item = LoadTest.from_parent(self, name=f"loads[{version}]" if version else "loads")
            item.plugin, item.version = plugin.without_local(options.run.out), version
            yield item


class LoadTest(pytest.Item):
    """Installs the plugin in the run's agent, starts it, and fails unless all has loaded."""

    plugin: Plugin
    version: str | None
    """Only in a run on several."""

    def runtest(self) -> None:
        run = run_of(self.config)
        case = Case(id=self.plugin.name, path=self.path, turns=["Hello."])
        case = case.with_extension(WithPlugin(plugin=self.plugin))
        who = Contestant(model=NOOP, label=NOOP, agent=run.options.contestants[0].agent)
        who = who.on_version(self.version) if self.version else who
        try:
            spec = run.default_spec(PlannedTrial(self.nodeid, case, who, 1, is_judged=False))
            found = wait_for(report_loading(spec, run.inspections, stops_early=True))
        except NotRun as reason:
            pytest.skip(str(reason))
        except OpenClawError as error:
            problems = [str(error)]
        else:
            problems = [one.describe() for one in found if one.problems]
            if not problems and self.plugin.name not in (one.name for one in found):
                problems = [f"The agent's config turns the plugin {self.plugin.name} off."]
        if problems:
            pytest.fail(printable(run.secrets.scrub("\n".join(problems))), pytrace=False)
        run.notify("\nopenclaw: ".join(one.describe() for one in found))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{shown(self.path)}::{self.name}"
