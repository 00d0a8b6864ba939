"""What the trials of one pytest invocation share, within one process."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Protocol, TypeVar

from pytest_openclaw.cases.agent import Agent, load_agent
from pytest_openclaw.cases.case import Case, Suite
from pytest_openclaw.cases.mistakes import (
    check_case_can_have_a_channel,
    check_case_can_have_tools,
    check_case_needs_no_gateway,
    refuse_commands_of_experiments,
    refuse_mistaken_checks,
    refuse_unknown_agents,
)
from pytest_openclaw.cases.steps import Prompt
from pytest_openclaw.core.editions import SEED_LENGTH, SEED_VARIABLE
from pytest_openclaw.core.errors import InputError, NotRun
from pytest_openclaw.core.loop import wait_for
from pytest_openclaw.core.parsing import located
from pytest_openclaw.core.record import ExperimentInfo, Manifest
from pytest_openclaw.core.seat import Seat
from pytest_openclaw.core.secrets import MASK, Secrets, is_plain_words
from pytest_openclaw.core.text import digest, printable
from pytest_openclaw.network.catalog import CatalogEntry, check_key, look_up
from pytest_openclaw.network.endpoint import OPENROUTER_KEY_ENV, ROUTE, Endpoint
from pytest_openclaw.network.ledger import DEFAULT_BUDGET, Ledger
from pytest_openclaw.openclaw.config import ModelConfig, media_models, reserved_setting
from pytest_openclaw.openclaw.conversation import without_own_tools
from pytest_openclaw.openclaw.gateway import check_attachments_arrive
from pytest_openclaw.openclaw.plugins import (
    InstalledPlugins,
    PluginSource,
    install_plugins,
    read_plugin,
)
from pytest_openclaw.openclaw.pool import InstancePool
from pytest_openclaw.openclaw.roster import Roster
from pytest_openclaw.openclaw.versions import check_support
from pytest_openclaw.results.store import RunFolder, Store, read_model, write_model
from pytest_openclaw.run.backends import Backends
from pytest_openclaw.run.loading import Inspections
from pytest_openclaw.run.options import Options
from pytest_openclaw.run.outside_http import OutsideSetup
from pytest_openclaw.run.schedule import TrialSchedule
from pytest_openclaw.run.settings import DEFAULT_AGENT, REFERENCE, Contestant, Settings
from pytest_openclaw.run.spec import PlannedTrial, TrialSpec
from pytest_openclaw.sandbox.backend import Backend, ResultCache
from pytest_openclaw.sandbox.install import release_of
from pytest_openclaw.sandbox.sandbox import BROWSER

SomeEndpoint = TypeVar("SomeEndpoint", bound=Endpoint)


def require_a_scorer(case: Case, *, has_judge: bool) -> None:
    if case.judge and not has_judge and not case.earns_without_a_judge:
        raise NotRun("only a judge can score it; name one with --openclaw-judge")


def _check_for_secrets(case: Case, secrets: Secrets) -> None:
    for check in case.all_checks:
        if secrets.scrub(text := check.model_dump_json()) != text:
            problem = (
                "this check holds a secret's value, which is masked before grading, so it "
                f'could never find it. Write "{MASK}" in its place.'
            )
            raise InputError(located(case.path, check.line, problem))


class ExperimentPlan(Protocol):
    """An A/B experiment, as the run that holds its trials needs it."""

    def describe(self, plan: Sequence[PlannedTrial], *, is_smoke: bool) -> ExperimentInfo:
        """What run.json keeps of it."""

    def signature(self) -> str:
        """A digest of its arms, which all shards and workers must agree on."""

    def introduce(
        self, info: ExperimentInfo, plan: Sequence[PlannedTrial], *, is_shard: bool
    ) -> Iterable[str]:
        """Lines to show before the run."""

    def outline(self, info: ExperimentInfo) -> Iterable[str]:
        """Lines that list its arms and evals in a dry run."""


class Run:
    """What one process's trials share: the options, results folder, ledger and instance pool."""

    def __init__(
        self, run_id: str, options: Options, notify: Callable[[str], None], *, keeps_files: bool
    ) -> None:
        self.id = run_id
        self.options = options
        self.store = Store(options.run.out)
        self.folder = self.store.run(run_id)
        self.regrades: RunFolder | None = None
        self.experiment: ExperimentPlan | None = None
        self.earlier_runs: list[RunFolder] = []
        """In the order in which they are searched for a trial to reuse."""
        self.secrets = Secrets()
        """For the run's own messages. What a trial leaves is masked by `secrets_for`."""
        self.backends = Backends(
            self.notify,
            may_build=not options.run.dry,
            is_version_given="version" in options.settings.model_fields_set,
        )
        self.pool = InstancePool(workers=int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
        self.next_up: PlannedTrial | None = None
        """The trial that this process will run after the present one."""
        self.budget = None if options.run.is_uncapped else options.run.budget or DEFAULT_BUDGET
        self._has_default_budget = not options.run.budget
        self.ledger: Ledger = self.folder.ledger()
        self.inspections: Inspections = {}
        self._plugins = ResultCache()
        self._notify = notify
        self._keeps_files = keeps_files
        self._agents: dict[str, Agent] = {}
        self._catalog_entries: dict[str, CatalogEntry | InputError] = {}
        self._warned: set[str] = set()
        self._keys: dict[str, str] = {}
        for endpoint in (*options.contestants, options.default_judge):
            self._know_key(endpoint.key_variable)
        self._know_key(OPENROUTER_KEY_ENV)
        # A short seed is no secret, and masking it would damage ordinary text.
        self._secret_seed = options.seed if len(options.seed or "") >= SEED_LENGTH else None
        self.secrets.add(self._secret_seed or "")

    @cached_property
    def seat(self) -> Seat:
        """Solvers take the run to be going on from its first use until `close`."""
        seat = Seat(self.options.run.seat)
        seat.open()
        return seat

    def secrets_for(self, outside: OutsideSetup) -> Secrets:
        """What is masked in a trial that is given these variables, whatever others are given."""
        # A local server's key, such as "lm-studio", would mask honest words in every trial.
        keys = [key for key in self._keys.values() if not is_plain_words(key)]
        return Secrets([*keys, self._secret_seed or "", *outside.secret_values])

    def notify(self, message: str) -> None:
        self._notify(printable(self.secrets.scrub(message)))

    def warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self.notify(f"Warning: {message}")

    def follow(self, manifest: Manifest) -> None:
        self.budget = manifest.budget
        self._has_default_budget = manifest.budget_source == "default"
        self.ledger = self.folder.ledger(manifest.budget, manifest.spent_before.cost or 0)
        is_manual = any(who.kind == "manual" for who in manifest.contestants.values())
        if is_manual and not (self.regrades or self.options.run.dry):
            assert self.seat  # Before the first sandbox has started, which takes a while.

    def agent_for(self, case: Case, contestant: Contestant) -> Agent:
        is_named = self.options.has_agent or contestant.agent != DEFAULT_AGENT
        own = case.suite.agent if case.suite else None
        return own if own and not is_named else self.agent(contestant.agent)

    def agent(self, name: str) -> Agent:
        if name not in self._agents:
            self._agents[name] = load_agent(
                name, self.options.root, self.options.formats.load_agent
            )
        return self._agents[name]

    def plugins_of(self, agent: Agent) -> Sequence[PluginSource]:
        """Each is read once, so that an edit during the run changes none of its trials."""
        return [
            self._plugins.get((entry, agent.folder), partial(read_plugin, entry, agent.folder))
            for entry in agent.plugins
        ]

    def judge_for(
        self, settings: Settings, suite: Suite | None = None, *, is_live: bool
    ) -> Endpoint | None:
        if self.options.run.replay or not (settings.judge or is_live):
            return None
        judge = settings.judge or self.options.default_judge
        is_chosen = self.options.has_judge_model or judge != self.options.default_judge
        # A suite names its judge, and that judge's parameters, as OpenRouter takes them.
        is_chosen |= judge.protocol != "chat"
        return judge.replace(**suite.judge) if suite and not is_chosen else judge

    def judge_repeats(self, settings: Settings, suite: Suite | None) -> int:
        is_given = "judge_repeats" in self.options.settings.model_fields_set
        is_default = settings.judge_repeats == 1 and not is_given
        return suite.judge_repeats if suite and is_default else settings.judge_repeats

    def resolve(self, endpoint: SomeEndpoint) -> tuple[SomeEndpoint, CatalogEntry]:
        """The endpoint with its catalog's id and prices, or an InputError that says why not."""
        self._know_key(endpoint.key_variable)
        catalog_entry = self._catalog_entry(endpoint)
        prices = endpoint.prices or catalog_entry.prices
        is_unpriced = self.budget is not None and not prices
        if is_unpriced and not (self._has_default_budget and endpoint.is_private()):
            option = "prices" if isinstance(endpoint, Contestant) else "judge-prices"
            raise InputError(
                f"The budget cannot be kept, because {endpoint.model} has no known prices. Give "
                f"dollars per million tokens with --openclaw-{option}=INPUT,OUTPUT (0,0 for a "
                "free model), or as `prices` in a contestants file. --openclaw-budget=none runs "
                "with no cap."
            )
        return endpoint.model_copy(
            update={"model": catalog_entry.model, "prices": prices}
        ), catalog_entry

    def trial_spec(
        self,
        planned: PlannedTrial,
        contestant: Contestant,
        agent: Agent,
        settings: Settings,
        config: Mapping[str, Any],
    ) -> TrialSpec:
        """Raise NotRun when the trial lacks something that it needs."""
        case, is_live = planned.case, contestant.is_live
        if case.skip:
            raise NotRun(case.skip)
        if contestant.model == REFERENCE and not case.moves:
            raise NotRun("it has no reference to play; choose a model with --model")
        has_judge = bool(self.judge_for(settings, is_live=is_live)) or contestant.is_replayed
        require_a_scorer(case, has_judge=has_judge)
        config = case.extend_config(config)
        if settings.driver == "cli":
            check_case_needs_no_gateway(case, config)
        if reserved := reserved_setting(config):
            raise InputError(reserved[1])
        refuse_unknown_agents(case, Roster.of(config))
        refuse_commands_of_experiments(case)
        schedule = TrialSchedule(case, agent, config)
        config = schedule.checked_config()
        config = config if case.openclaw_tools else without_own_tools(config)
        catalog_entry = CatalogEntry(model=contestant.model)
        if is_live:
            contestant, catalog_entry = self.resolve(contestant)
        model_settings = self._model_settings(contestant, catalog_entry, config)
        outside = OutsideSetup(case, agent)
        outside.refuse_mistakes()
        self._check_variables(outside, is_replayed=contestant.is_replayed)
        _check_for_secrets(case, self.secrets_for(outside))
        # A recording holds a model's commands, which nobody may want on this machine unasked.
        is_trusted = not (contestant.chooses_its_moves or contestant.is_replayed)
        backend = self.backends.for_trial(settings, case, agent, may_fall_back=is_trusted)
        version = backend.version
        if (wanted := contestant.openclaw_version) and release_of(version) != release_of(wanted):
            raise InputError(
                f"{contestant.label} would run on OpenClaw {version or 'of an unknown version'}. "
                "With several versions, neither OPENCLAW_BIN nor a fixture may choose one."
            )
        schedule.check_support(version, settings.driver)
        if warning := check_support(version, settings.driver, config, model_settings.provider):
            self.warn_once(warning)
        if plugins := self._install_plugins(case, agent, backend):
            config = plugins.configure(config)
        refuse_mistaken_checks(case, agent, config, version, planned.overridden)
        if case.channel:
            check_case_can_have_a_channel(version)
            case.chat_setup(config, agent.chat_ids)  # Its ids may clash with the agent's own.
            for name, group in case.groups.items() if agent.groups else ():
                if not (group.id or name in agent.groups):
                    self.warn_once(
                        f"{name} is none of the agent's groups ({', '.join(agent.groups)}), so "
                        "it gets none of their prompts or bindings."
                    )
        sent = (*case.earlier_prompts, *case.turns)
        if any(isinstance(entry, Prompt) and entry.attach for entry in sent):
            check_attachments_arrive(version)
        if case.tools:
            check_case_can_have_tools(case, version, settings.driver)
        programs = [*agent.needs, *case.needs, *([BROWSER] if case.browser else [])]
        if missing := self.backends.missing(backend, programs):
            where = f"the image {backend.image}" if backend.image else "this machine"
            raise NotRun(f"it needs {', '.join(missing)}, which {where} does not have")
        for extension in case.extensions:
            lacking = partial(self.backends.missing, backend)
            extension.check_sandbox(lacking, outside.variable_names, config)
        if persona := self.judge_for(settings, is_live=is_live) if case.user.persona else None:
            persona = self.resolve(persona)[0]
        return TrialSpec(
            case,
            contestant,
            catalog_entry,
            model_settings,
            agent,
            settings,
            config,
            backend,
            planned.number,
            persona,
            plugins,
        )

    def default_spec(self, planned: PlannedTrial) -> TrialSpec:
        """What it gets when no fixture is redefined."""
        agent = self.agent_for(planned.case, planned.contestant)
        settings = self.options.settings_for(planned.contestant)
        return self.trial_spec(planned, planned.contestant, agent, settings, agent.config)

    def close(self) -> None:
        wait_for(self.pool.end_all())
        if "seat" in vars(self):
            self.seat.close()

    def _model_settings(
        self, contestant: Contestant, catalog_entry: CatalogEntry, config: Mapping[str, Any]
    ) -> ModelConfig:
        own = contestant.model_settings(catalog_entry)
        models = media_models(config, contestant.provider) if own.listings else []
        others = [self._catalog_entry(contestant.replace(model=id)).listing for id in models]
        return replace(own, listings=(*own.listings, *filter(None, others)))

    def _install_plugins(
        self, case: Case, agent: Agent, backend: Backend
    ) -> InstalledPlugins | None:
        sources = self.plugins_of(agent)
        for extension in case.extensions:
            sources = extension.plugins(sources)
        if not sources:
            return None
        root, may_install = self.options.root, not self.options.run.dry
        return self._plugins.get(
            (backend, *(one.digest for one in sources)),
            lambda: install_plugins(sources, backend, root, self.notify, may_install=may_install),
        )

    def _know_key(self, variable: str | None) -> None:
        if variable:
            self._keys[variable] = os.environ.get(variable, "").strip()
            self.secrets.add(self._keys[variable])

    def _is_provider_key(self, name: str) -> bool:
        value = os.environ.get(name)
        return name in self._keys or bool(value and value.strip() in self._keys.values())

    def _check_variables(self, outside: OutsideSetup, *, is_replayed: bool) -> None:
        self.secrets.add(*outside.secret_values)
        for name in outside.variable_names:
            value = os.environ.get(name)
            if self._is_provider_key(name):
                raise InputError(f"env: {name} holds a provider's key, which no sandbox is given.")
            if name == SEED_VARIABLE or (value and value.strip() == self.options.seed):
                raise InputError(f"env: {name} holds the seed, which no sandbox is given.")
        for name in outside.unset(is_replayed=is_replayed):
            raise NotRun(f"it needs the variable {name}, which is not set")

    def _catalog_entry(self, endpoint: Endpoint) -> CatalogEntry:
        key = digest(endpoint.model_dump(include={*ROUTE, "model", "catalog"}))
        if key not in self._catalog_entries:
            # Kept with the run, so that all its workers go by the same answer.
            file = self.folder.path / "catalog" / f"{key[:16]}.json"
            try:
                self._catalog_entries[key] = read_model(file, CatalogEntry) or self._ask(endpoint)
            except InputError as error:
                self._catalog_entries[key] = error
            if (
                isinstance(catalog_entry := self._catalog_entries[key], CatalogEntry)
                and self._keeps_files
            ):
                with suppress(OSError):
                    write_model(file, catalog_entry)
        if isinstance(found := self._catalog_entries[key], InputError):
            raise found
        return found

    def _ask(self, endpoint: Endpoint) -> CatalogEntry:
        # A dry run calls no model, so it can price a run for someone who has no key yet.
        has_key = bool(self._keys.get(endpoint.key_variable or ""))
        needs_key = has_key or not self.options.run.dry
        if needs_key:
            endpoint.read_key()
        catalog_entry = look_up(endpoint)
        if needs_key:
            check_key(endpoint, catalog_entry)
        return catalog_entry
