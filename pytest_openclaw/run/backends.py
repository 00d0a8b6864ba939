"""Choosing where a trial runs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from pytest_openclaw.cases.agent import Agent
from pytest_openclaw.cases.case import Case
from pytest_openclaw.core.errors import InputError, NotRun
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.parsing import shown
from pytest_openclaw.core.workspace import tree_digest
from pytest_openclaw.run.identity import additions_for
from pytest_openclaw.run.settings import PINNED_VERSION, Settings
from pytest_openclaw.sandbox.backend import (
    Backend,
    BuiltImage,
    ResultCache,
    SandboxRequest,
    SandboxUnavailable,
)
from pytest_openclaw.sandbox.install import Progress
from pytest_openclaw.sandbox.kinds import BUILT_IN, FALLBACK, find_kind
from pytest_openclaw.sandbox.missing import missing_packages, missing_programs
from pytest_openclaw.sandbox.packages import ImageAdditions


class Backends:
    """The backends of one run. Each is prepared once, when a trial first needs it."""

    def __init__(
        self, progress: Progress, *, may_build: bool = True, is_version_given: bool = False
    ) -> None:
        self.kinds: Iterable[type[Backend]] = BUILT_IN
        """Under pytest, all that `pytest_openclaw_sandboxes` gives."""
        self.fallback: str | None = None
        """Why scripts run locally when nobody asked for that."""
        self._progress = progress
        self._may_build = may_build
        self._is_version_given = is_version_given
        self._cache = ResultCache()

    def for_trial(
        self, settings: Settings, case: Case, agent: Agent, *, may_fall_back: bool
    ) -> Backend:
        """Raise NotRun when the sandbox lacks a package, and cannot install it."""
        additions = replace(self._additions(case, agent), movable_clock=case.has_clock)
        return self.choose(
            settings, may_fall_back=may_fall_back, browser=case.browser, additions=additions
        )

    def for_regrade(
        self,
        settings: Settings,
        case: Case,
        built: BuiltImage | None,
        agent: Callable[[], Agent],
        *,
        is_same_base: bool = True,
    ) -> Backend:
        """The very image that the trial ran in, unless it is gone or the case now wants more."""
        additions = self._additions(case, Agent())
        had, wanted = set(built.packages if built else ()), set(additions.names)
        kind = find_kind(settings.sandbox, self.kinds)
        will_do = is_same_base and wanted <= had
        if built and will_do and (backend := kind.restore(self.request(settings), built)):
            return backend
        if had - wanted:
            try:
                additions = self._additions(case, agent())
            except InputError as error:
                raise InputError(f"The checks need the agent's packages. {error}") from None
        return self.choose(settings, may_fall_back=False, additions=additions)

    def choose(
        self,
        settings: Settings,
        *,
        may_fall_back: bool,
        browser: bool = False,
        additions: ImageAdditions | None = None,
    ) -> Backend:
        """With `may_fall_back`, an unconfined sandbox will do if the default is unavailable."""
        request = self.request(settings, browser=browser, additions=additions)
        try:
            return self._prepare(find_kind(settings.sandbox, self.kinds), request)
        except SandboxUnavailable as error:
            if not may_fall_back or settings.sandbox or settings.image:
                raise
            self.fallback = error.problem
        return self._prepare(FALLBACK, request)

    def request(
        self, settings: Settings, *, browser: bool = False, additions: ImageAdditions | None = None
    ) -> SandboxRequest:
        return SandboxRequest(
            version=settings.version,
            image=settings.image and settings.image.replace("{version}", settings.version),
            memory=settings.memory,
            browser=browser,
            additions=additions or ImageAdditions(),
            # A fixture's settings do not show which fields it changed.
            requires_version=self._is_version_given or settings.version != PINNED_VERSION,
            may_build=self._may_build,
            progress=self._progress,
            cache=self._cache,
        )

    def missing(self, backend: Backend, programs: Sequence[str]) -> list[str]:
        """Those of the programs that its sandboxes do not have."""
        if not (programs and backend.can_start):
            return []
        key = "programs", backend, *programs
        return self._cache.get(key, lambda: wait_for(missing_programs(backend, programs)))

    def _additions(self, case: Case, agent: Agent) -> ImageAdditions:
        key = "additions", case.id, case.path, case.packages, agent.folder, agent.packages
        added = case.extensions and tree_digest(case.extend_workspace({}))
        return self._cache.get((*key, added), lambda: additions_for(case, agent))

    def _prepare(self, kind: type[Backend], request: SandboxRequest) -> Backend:
        additions, cannot = request.additions, f"the {kind.kind} sandbox installs nothing"
        if additions.dockerfiles and not kind.installs_packages:
            file = shown(additions.dockerfiles[0].path)
            raise NotRun(f"it needs Docker to build {file}; {cannot}")
        if additions.movable_clock and not kind.can_move_clock:
            raise NotRun(f"it needs Docker to set its clock; the {kind.kind} sandbox cannot")
        backend = self._cache.get((kind, request), lambda: kind.prepare(request))
        if not hasattr(backend, "identity"):
            raise InputError(f"{kind.__name__}.prepare should return a backend with an `identity`.")
        if additions.names and backend.can_start and not kind.installs_packages:
            key = "packages", backend, additions
            missing = self._cache.get(key, lambda: wait_for(missing_packages(backend, additions)))
            if missing:
                where = f"the image {backend.image}" if backend.image else "this machine"
                raise NotRun(
                    f"it needs {', '.join(missing)}, which {where} does not have; {cannot}"
                )
        return backend
