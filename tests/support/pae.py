"""A small personal_agent_eval checkout."""

import json

import yaml

from pytest_openclaw import SuiteOptions
from pytest_openclaw.extensions.suites.pae.grading import DIMENSIONS
from pytest_openclaw.extensions.suites.pae.loader import load

ASKS = {"messages": [{"role": "user", "content": "List the birds."}]}
REPLIED = {"kind": "final_response_present"}


class Checkout:
    def __init__(self, project):
        self.project = project

    def file(self, name, **keys):
        text = yaml.safe_dump({"schema_version": 1, "title": "Birds", **keys}, sort_keys=False)
        return self.project.write(f"configs/{name}", text)

    def case(self, name="birds", *checks, runner="openclaw", input=ASKS, **keys):
        """A check is its `declarative` block, or a whole entry without its id."""
        entries = [
            {"check_id": f"c{number}", **({"declarative": one} if "kind" in one else one)}
            for number, one in enumerate(checks, start=1)
        ]
        return self.file(
            f"cases/{name}/test.yaml",
            case_id=name.rpartition("/")[2],
            runner={"type": runner},
            input=input,
            deterministic_checks=entries,
            **keys,
        )

    def agent(self, name="warden", **openclaw):
        self.project.write(f"configs/agents/{name}/workspace/SOUL.md", f"I am the {name}.")
        return self.file(f"agents/{name}/agent.yaml", agent_id=name, openclaw=openclaw)

    def suite(self, **keys):
        return self.file("suites/spring.yaml", suite_id="spring", **keys)

    def run_profile(self, image="ghcr.io/openclaw/openclaw:2026.4.15", **keys):
        openclaw = {"agent_id": "warden", "image": image, "timeout_seconds": 40}
        return self.file(
            "run_profiles/quick.yaml", run_profile_id="quick", openclaw=openclaw, **keys
        )

    def evaluation_profile(self, **keys):
        judging = {
            "judges": [{"judge_id": "owl", "type": "llm_probe", "model": "acme/owl-2"}],
            "judge_runs": [{"judge_run_id": "first", "judge_id": "owl"}],
        }
        name = "evaluation_profiles/strict.yaml"
        return self.file(name, evaluation_profile_id="strict", **judging | keys)


def loaded(path, **choices):
    [case] = load(path, SuiteOptions(**choices))
    return case


def marks(overall, **dimensions):
    """A judge's answer."""

    def mark(score):
        return {"evidence": [f"worth {score}"], "score": score}

    six = {name: mark(dimensions.get(name, 5)) for name in DIMENSIONS}
    return json.dumps({"summary": "Seen.", "dimensions": six, "overall": mark(overall)})
