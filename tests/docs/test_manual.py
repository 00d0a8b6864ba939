"""The manual's examples load, and its tables are complete."""

import re

import pytest

from pytest_openclaw import Agent, Contestant, Settings
from pytest_openclaw.cases.agent import load_agent
from pytest_openclaw.cases.recognise import CASE_KEYS
from pytest_openclaw.core.parsing import MAX_BYTES, MAX_DEPTH, MAX_VALUES
from pytest_openclaw.core.workspace import MAX_ENTRIES, MAX_FILE_BYTES, MAX_TOTAL_BYTES
from pytest_openclaw.plugin import hooks
from pytest_openclaw.plugin.options import OPTIONS
from pytest_openclaw.run.settings import read_contestants
from support.collecting import Collecting, loaded
from support.manual import examples, page


@pytest.fixture
def project(pytester):
    return Collecting(pytester)


def test_case_examples(project):
    project.write("cases/core/fruit/site/index.html")
    assert all(
        loaded(project, text).can_earn for text in examples("reference/case-file.md", "yaml")
    )


def test_agent_examples(project):
    for text in examples("agents.md", "yaml"):
        project.write("agents/mine/agent.yaml", text)
        assert load_agent("mine", project.path).config


def test_contestants_examples(project):
    for text in examples("reference/models.md", "yaml"):
        contestants, _ = read_contestants(project.write("field.yaml", text))
        assert len(contestants) > 1


@pytest.mark.parametrize(("language", "file"), [("ini", "pytest.ini"), ("toml", "pyproject.toml")])
def test_configuration_examples(project, language, file):
    (project.path / "pytest.ini").unlink()
    project.write(file, *examples("reference/options.md", language))
    project.case("core/fruit")
    collected = project.collect()
    assert (len(collected.plan), collected.options.run.budget) == (6, 20)


def test_the_table_of_options_is_the_help_text():
    text = page("reference/options.md")
    rows = re.findall(r"^\| `--openclaw-([\w-]+)(?:=(\S+))?` \| (.*) \|$", text, re.M)
    assert {name: (metavar or None, text) for name, metavar, text in rows} == OPTIONS


def test_defaults_in_the_help_text_are_the_real_ones():
    for name, field in Settings.model_fields.items():
        if field.default is not None:
            assert f"(default {field.default})".lower() in OPTIONS[name.replace("_", "-")][1]


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("reference/case-file.md#keys", CASE_KEYS),
        ("agents.md", Agent.model_fields.keys() - Agent.filled_by_us),
        ("reference/models.md", Contestant.model_fields.keys() - Contestant.filled_by_us),
        ("../CONTRIBUTING.md", [name for name in vars(hooks) if name.startswith("pytest_")]),
    ],
)
def test_every_key_has_a_row(name, keys):
    assert set(keys) <= set(re.findall(r"^\| `(\w+)", page(name), re.M))


def test_the_limits_stated():
    sizes = [f"{size // 2**20} MB" for size in (MAX_BYTES, MAX_FILE_BYTES, MAX_TOTAL_BYTES)]
    for limit in [*sizes, f"{MAX_DEPTH} levels", f"{MAX_VALUES:,}", f"{MAX_ENTRIES:,}"]:
        assert f"| {limit} |" in page("reference/case-file.md")
