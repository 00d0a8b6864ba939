"""What a scenario does in the trial's own sandbox."""

import logging
import re
import shlex
from typing import Any

from pydantic import InstanceOf

from pytest_openclaw.cases.rigging import Rigging
from pytest_openclaw.errors import TrialError
from pytest_openclaw.formats.clawprobench.examiner import Examiner
from pytest_openclaw.formats.clawprobench.seed import find_source, read_as
from pytest_openclaw.grading.code_runner import RunScript
from pytest_openclaw.grading.evidence import Evidence
from pytest_openclaw.text import one_line
from pytest_openclaw.workspace.tree import Tree, tree_digest

SCRIPT_SECONDS = 300
_FINDS_ITSELF = re.compile(rb"\$\{?0|BASH_SOURCE")


class ScenarioRigging(Rigging):
    examiner: InstanceOf[Examiner]

    def set_up(self, run: RunScript) -> None:
        self._run_script(run, self.examiner.scenario.setup_script)

    def probe(self, run: RunScript, evidence: Evidence) -> dict[str, Any]:
        if not self.examiner.is_live:
            return {}
        answer = self.examiner.call(run, evidence.trajectory)
        return {"checker": self.examiner.fingerprint, "answer": answer}

    def tear_down(self, run: RunScript) -> None:
        try:
            self._run_script(run, self.examiner.scenario.teardown_script)
        except TrialError as error:  # The evidence is taken, so the grade stands.
            logging.getLogger(__name__).warning("The teardown failed: %s", error)

    def inputs(self) -> Any:
        """A live checker is among them, since a changed one needs a new trial."""
        scenario = self.examiner.scenario
        scripts = (scenario.setup_script, scenario.teardown_script)
        digests = [name and tree_digest(self._read_script(name)[1]) for name in scripts]
        return [*digests, self.examiner.is_live and self.examiner.fingerprint]

    def _read_script(self, name: str) -> tuple[str, Tree]:
        """With its folder, if it looks for its own place."""
        source = find_source(self.examiner.path, name)
        files = read_as(inner := f"script/{source.name}", source)
        if _FINDS_ITSELF.search(files[inner].data):
            files = read_as("script", source.parent)
        return inner, files

    def _run_script(self, run: RunScript, name: str | None) -> None:
        if not name:
            return
        inner, files = self._read_script(name)
        done = run(f'exec bash "$CHECKS"/../{shlex.quote(inner)}', files, SCRIPT_SECONDS)
        if done.timed_out:
            raise TrialError(f"The script {name} was still running after {SCRIPT_SECONDS} s.")
        if done.code:
            said = one_line(done.stderr or done.stdout)
            raise TrialError(f"The script {name} ended with exit code {done.code}. {said}".strip())
