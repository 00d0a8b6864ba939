"""Which sandboxes may start before their trial's files are known."""

import pytest

from pytest_openclaw.core.workspace import FOLDER, Entry
from pytest_openclaw.openclaw.config import ModelConfig
from pytest_openclaw.openclaw.instance import InstanceSpec

SKILL = {"skills": FOLDER, "skills/a": FOLDER, "skills/a/SKILL.md": Entry("file", b"text")}


def spec(agent_config=None, loaded=SKILL, driver="gateway"):
    return InstanceSpec(
        None, driver, ModelConfig("m", 9999, 99), agent_config or {}, {}, True, loaded
    )


def test_skills_and_plain_settings_are_no_obstacle():
    assert spec({"tools": {"deny": ["browser"]}}).can_start_ahead


@pytest.mark.parametrize(
    "given",
    [
        {"driver": "cli"},
        {"loaded": {"hooks": FOLDER}},
        {"loaded": {"skills": Entry("link", note="elsewhere")}},
        {"agent_config": {"hooks": {"internal": {"enabled": True}}}},
        {"agent_config": {"mcp": {"servers": {}}}},
        {"agent_config": {"skills": {"load": {"extraDirs": ["{{workspace}}/more"]}}}},
        {"agent_config": {"agents": {"defaults": {"skipBootstrap": False}}}},
    ],
)
def test_what_must_start_with_its_trial(given):
    assert not spec(**given).can_start_ahead
