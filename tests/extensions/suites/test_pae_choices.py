"""Suites, run profiles, evaluation profiles and agents."""

import pytest

from pytest_openclaw import SuiteOptionError
from pytest_openclaw.extensions.suites.pae.judging import INSTRUCTIONS
from support.collecting import Collecting, refusal
from support.pae import Checkout, loaded


@pytest.fixture
def project(pytester):
    return Collecting(pytester)


@pytest.fixture
def checkout(project):
    return Checkout(project)


@pytest.fixture
def cases(checkout):
    tags = {"gull": ["sea"], "tern": ["sea", "rare"], "wren": []}
    return {name: checkout.case(name, tags=own) for name, own in tags.items()}


def collect(project, **given):
    return project.collect(*(f"--openclaw-{k.replace('_', '-')}={v}" for k, v in given.items()))


def options(project, **given):
    return collect(project, **given).options


def load_agent(name, project):
    return project.collect().agent(name)


@pytest.mark.parametrize(
    ("selection", "chosen"),
    [
        ({}, "gull tern wren"),
        ({"exclude_tags": ["rare"], "exclude_case_ids": ["wren"]}, "gull"),
        ({"include_tags": ["rare"], "include_case_ids": ["wren"]}, "tern wren"),
        ({"include_case_ids": ["tern"], "exclude_tags": ["sea"]}, "tern"),
    ],
)
def test_selection(checkout, cases, selection, chosen):
    suite = checkout.suite(case_selection=selection)
    assert [
        n for n, path in cases.items() if loaded(path, suite=suite).suite.is_selected
    ] == chosen.split()


def test_a_suite_that_names_an_unknown_case(checkout, cases):
    suite = checkout.suite(case_selection={"exclude_case_ids": ["gul"]})
    with pytest.raises(SuiteOptionError, match=r"has no case gul\. Did you mean 'gull'"):
        loaded(cases["wren"], suite=suite)


def test_assignments_come_before_the_run_profiles_agent(checkout, cases):
    checkout.agent("warden"), checkout.agent("sailor")
    selection = {"include_case_ids": ["gull", "tern"], "exclude_tags": ["rare"]}
    assignment = {"agent_id": "sailor", "case_selection": selection}
    chosen = {"suite": checkout.suite(openclaw={"agent_assignments": [assignment]})}
    chosen["run_profile"] = checkout.run_profile()
    names = [loaded(path, **chosen).suite.agent.name for path in cases.values()]
    assert names == ["sailor", "warden", "warden"]
    checkout.suite(openclaw={"agent_assignments": [assignment, assignment]})
    assert "gull is assigned more than one" in refusal(loaded, cases["gull"], **chosen)


def test_a_missing_agent_stops_the_run_only_if_a_chosen_case_needs_it(checkout, cases):
    suite = checkout.suite(case_selection={"include_case_ids": ["gull"]})
    chosen = {"suite": suite, "run_profile": checkout.run_profile()}
    with pytest.raises(SuiteOptionError, match=r"warden/agent\.yaml: cannot be read"):
        loaded(cases["gull"], **chosen)
    assert "warden/agent.yaml" in refusal(loaded(cases["wren"], **chosen).read_seed)


def test_a_suites_models_are_the_contestants(checkout, project):
    params = {
        "max_tokens": 900,
        "temperature": 0.2,
        "reasoning": False,
        "provider": {"only": ["x"]},
    }
    models = [
        {"model_id": "a", "requested_model": "openrouter/acme/a", "openrouter_model": "no"},
        {"model_id": "b", "openrouter_model": "openrouter/auto", "label": "Bee", "colour": "red"},
        {"model_id": "c", "provider": "acme", "model_name": "c", "primary_params": params},
        {"model_id": "d", "provider": "acme", "model_name": "other/d", "label": "a"},
    ]
    suite = checkout.suite(models=models)
    project.case("core/fruit")
    listed = options(project, suite=suite).contestants
    assert [(who.label, who.model) for who in listed] == [
        *(("a", "acme/a"), ("Bee", "openrouter/auto"), ("c", "acme/c"), ("d", "other/d"))
    ]
    [c] = options(project, suite=project.path / "spring", model="acme/c").contestants
    assert (c.max_tokens, c.thinking, c.routing) == (900, "off", {"only": ["x"]})
    assert c.params == {"temperature": 0.2}
    assert "Did you mean 'spring'?" in collect(project, suite="sprin").output


def test_a_run_profile_sets_defaults_that_options_override(checkout, project):
    profile = checkout.run_profile(execution_policy={"run_repetitions": 3})
    own = options(project, run_profile=profile)
    assert (own.run.trials, own.settings.driver) == (3, "cli")
    assert (own.settings.version, own.settings.image) == ("2026.4.15", None)
    typed = options(project, run_profile=profile, trials="1", version="2026.6.11")
    assert (typed.run.trials, typed.settings.version) == (1, "2026.6.11")
    assert options(project, run_profile=checkout.run_profile("mine:1")).settings.image == "mine:1"


def test_the_time_limit_is_for_each_turn(checkout):
    checkout.agent()
    path = checkout.case(input={"turns": [{"role": "user", "content": "Go."}] * 3})
    case = loaded(path, run_profile=checkout.run_profile())
    assert case.timeout == 120
    assert "no run profile" not in case.suite.departures
    assert "no run profile" in loaded(path).suite.departures


def test_the_evaluation_profiles_judge(checkout):
    options = {"seed": 1, "provider": {"sort": "price"}}
    judges = [
        {"judge_id": "owl", "type": "x", "judge_model": "acme/owl", "request_options": options},
        {"judge_id": "crow", "type": "x"},
    ]
    runs = [
        {"judge_run_id": f"r{count}", "judge_id": name, "repetitions": count}
        for name, count in (("owl", 2), ("crow", 7), ("owl", 3))
    ]
    profile = checkout.evaluation_profile(judges=judges, judge_runs=runs)
    suite = loaded(checkout.case(), evaluation_profile=profile).suite
    params = {"temperature": 0, "seed": 1}
    assert suite.judge == {"model": "acme/owl", "params": params, "routing": {"sort": "price"}}
    assert suite.judge_repeats == 5
    assert "only owl judges, without the judge runs r7" in suite.departures


def test_the_judges_system_prompt(checkout, project):
    def prompt(**keys):
        profile = checkout.evaluation_profile(**keys) if keys else None
        return loaded(checkout.case(), evaluation_profile=profile).judge.instructions

    assert prompt() == INSTRUCTIONS
    project.write("configs/evaluation_profiles/prompts/judge_system_default.md", b"Be\r\nfair.\n")
    project.write("configs/evaluation_profiles/own.txt", "Be\n\n  kind.\n")
    assert prompt() == prompt(judge_system_prompt=" ") == "Be\nfair."
    assert prompt(judge_system_prompt="Be\nbrief.") == "Be brief."
    assert prompt(judge_system_prompt_path="own.txt") == "Be kind."
    assert "gone.md: cannot be read" in refusal(prompt, judge_system_prompt_path="gone.md")
    assert "judge_runs needs an entry" in refusal(prompt, judge_runs=[])
    assert "names owl, which is not under judges" in refusal(prompt, judges=[])


def test_unused_settings_are_said_to_be(checkout):
    checkout.agent(identity={"name": "W"}, agent={"id": "w", "thinkingDefault": "low"})
    case = loaded(
        checkout.case(expectations={"soft_expectations": [{"text": "Brief.", "weight": 2}]}),
        run_profile=checkout.run_profile(execution_policy={"fail_fast": True}),
        evaluation_profile=checkout.evaluation_profile(aggregation={"method": "mean"}),
    )
    assert [note.rpartition("/")[2] for note in (*case.suite.notes, *case.suite.agent.notes)] == [
        "quick.yaml: accepted but unused: execution_policy.fail_fast.",
        "strict.yaml: accepted but unused: judges.type, aggregation.method.",
        "test.yaml: accepted but unused: expectations.soft_expectations.weight.",
        "agent.yaml: accepted but unused: openclaw.identity, openclaw.agent.id, "
        "openclaw.agent.thinkingDefault.",
    ]


@pytest.mark.parametrize("name", ["warden", "configs/agents/warden"])
def test_an_agents_settings_become_the_defaults(checkout, project, name):
    checkout.agent(
        agents_defaults={"sandbox": "workspace-write", "workspace": "/x", "params": {"seed": 1}},
        agent={"id": "w", "prompt": "Count birds.", "tools": {"deny": ["exec"]}},
        model_defaults={"primary_params": {"max_tokens": 99}, "whatever": 1},
    )
    defaults = {
        "sandbox": {"mode": "off"},
        "params": {"seed": 1, "maxTokens": 99},
        "systemPromptOverride": "Count birds.",
    }
    config = load_agent(name, project).config
    assert config == {"agents": {"defaults": defaults}, "tools": {"deny": ["exec"]}}


def test_an_agents_workspace_is_copied_as_upstream_does(checkout, project):
    folder = checkout.agent().parent / "workspace"
    (folder / "empty").mkdir()
    project.write(folder / ".bin/count", "true").chmod(0o755)
    template = load_agent("warden", project).read_template()
    standard = ["AGENTS.md", "IDENTITY.md", "SOUL.md", "TOOLS.md", "USER.md"]
    assert sorted(template) == [".bin", ".bin/count", *standard]
    assert (template["SOUL.md"].text, template[".bin/count"].executable) == (
        "I am the warden.",
        False,
    )


def test_a_wrong_agent(checkout, project):
    def problem():
        return refusal(load_agent, "warden", project)

    checkout.agent(agent={"model": "acme/a"})
    assert "agent.yaml:6: model cannot be set" in problem()
    checkout.agent(model_defaults={"fallbacks": ["acme/b"]})
    assert "fallbacks: leave it empty" in problem()
    checkout.file("agents/warden/agent.yaml", agent_id="keeper")
    assert "agent_id is keeper, but its folder is warden" in problem()
    checkout.file("agents/bare/agent.yaml", agent_id="bare")
    assert "needs a workspace/ folder" in refusal(load_agent, "bare", project)
