"""Three public plugins from npm in one agent, each installed, loaded and used in a scripted trial.

Run: python benchmarks/public_plugins.py [--keep FOLDER] [pytest's options]
It needs Docker and your npm registry. The plugins' own services are mocked.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.project import new_project

AGENT = """
    plugins:
      - npm:@askjo/camofox-browser@1.17.0
      - npm:@jiggai/recipes@0.5.2
      - npm:simmer-automaton@0.7.2
    network: false
    config:
      plugins:
        entries:
          camofox-browser: {config: {url: "https://camofox.example", autoStart: false}}
          simmer-automaton:
            config: {apiKey: not-a-key, apiUrl: "https://simmer.example"}
            hooks: {allowConversationAccess: true}
    http:
      - {url: "https://camofox.example/tabs*", json: {tabs: [{tabId: t1, title: Tide tables}]}}
      - url: https://simmer.example/*
        json: {initialized: true, halted: true, budget_usd: 731, spent_usd: 0, skills: [], arms: []}
"""
CASE = """
    turns:
      - prompt: approve AB12
        reference: [{reply: Noted.}]
      - Which tabs are open?
    checks: [{tool_called: camofox_list_tabs}]
    reference: [{camofox_list_tabs: {}}, {reply: The tide tables.}]
"""


def what_ran(trial):
    """By what each plugin left in the trial's evidence."""
    calls = json.loads((trial / "trajectory.json").read_text())["calls"]
    results = [tool["result"] for call in calls for tool in call["tool_calls"]]
    log = (trial / "openclaw.log").read_text()
    requests = json.loads((trial / "requests.json").read_text())["entries"]
    in_turns = [one["url"] for one in requests if one["turn"] and "simmer" in one["url"]]
    # The hook fetches these two. The plugin's service would also fetch bandit-state.
    asked = {url.rpartition("/")[2] for url in in_turns}
    return {
        "camofox-browser's tool camofox_list_tabs": any("Tide tables" in one for one in results),
        "recipes' hook message_received": "[recipes] approval reply" in log,
        "simmer-automaton's hook before_prompt_build": asked == {"state", "skills"},
    }


def main(folder, options):
    project = new_project(folder)
    project.write("agents/public/agent.yaml", AGENT)
    project.case("tabs", CASE)
    record = project.pytest("cases", "--agent=public", *options).record()
    if record["outcome"] != "passed":
        return f"The trial's outcome is {record['outcome']}."
    ran = what_ran(record["folder"])
    for what, has_run in ran.items():
        print(what, "ran" if has_run else "DID NOT RUN")
    return not all(ran.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--keep", type=Path)
    args, rest = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(args.keep or Path(scratch), rest))
