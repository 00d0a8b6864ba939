"""Which sandboxes may start before their trial's files are known."""

import pytest

from pytest_openclaw.core.workspace import FOLDER, Entry
from pytest_openclaw.openclaw.config import ModelConfig
from pytest_openclaw.openclaw.instance import InstanceSpec

SKILL = {"skills": FOLDER, "skills/a": FOLDER, "skills/a/SKILL.md": Entry("file", b"text")}


def blueprint(fragment=None, loaded=SKILL, driver="gateway"):
    return InstanceSpec(None, driver, ModelConfig("m", 9999, 99), fragment or {}, {}, True, loaded)


def test_skills_and_plain_settings_are_no_obstacle():
    assert blueprint({"tools": {"deny": ["browser"]}}).can_start_ahead


@pytest.mark.parametrize(
    "given",
    [
        {"driver": "cli"},
        {"loaded": {"hooks": FOLDER}},
        {"loaded": {"skills": Entry("link", note="elsewhere")}},
        {"fragment": {"hooks": {"internal": {"enabled": True}}}},
        {"fragment": {"mcp": {"servers": {}}}},
        {"fragment": {"skills": {"load": {"extraDirs": ["{{workspace}}/more"]}}}},
        {"fragment": {"agents": {"defaults": {"skipBootstrap": False}}}},
    ],
)
def test_what_must_start_with_its_trial(given):
    assert not blueprint(**given).can_start_ahead
