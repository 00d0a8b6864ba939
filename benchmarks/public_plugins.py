"""Three public plugins from npm, each installed, loaded and used by a scripted model.

Run: python benchmarks/public_plugins.py [--keep FOLDER] [pytest's options]
It needs Docker and your npm registry. The plugins' own services are mocked.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.project import new_project

MEM0 = """
    plugins: npm:@mem0/openclaw-mem0@1.0.16
    network: false
    config:
      plugins:
        entries:
          openclaw-mem0:
            config: {apiKey: m0-not-a-key, userId: ana, autoCapture: false}
            hooks: {allowConversationAccess: true}
    http:
      - {url: "https://api.mem0.ai/v1/ping/*", json: {status: ok, org_id: o, project_id: p}}
      - url: https://api.mem0.ai/*
        json: {results: [{id: m1, memory: Ana is allergic to walnuts, score: 0.9}]}
"""
MEM0_CASE = """
    prompt: What do you remember about my allergies?
    checks: [{tool_called: memory_search, result: {contains: walnuts}}]
    reference: [{memory_search: {query: allergies}}, {reply: Walnuts.}]
"""
CAMOFOX = """
    plugins: npm:@askjo/camofox-browser@1.17.0
    network: false
    config:
      plugins:
        entries:
          camofox-browser: {config: {url: "https://camofox.example", autoStart: false}}
    http:
      - {url: "https://camofox.example/tabs*", json: {tabs: [{tabId: t1, title: Tide tables}]}}
"""
CAMOFOX_CASE = """
    prompt: Which tabs are open?
    checks: [{tool_called: camofox_list_tabs, result: {contains: Tide tables}}]
    reference: [{camofox_list_tabs: {}}, {reply: The tide tables.}]
"""
RECIPES = """
    plugins: npm:@jiggai/recipes@0.5.2
    network: false
"""
# Its message_received hook says what it did only in the log.
RECIPES_CASE = """
    prompt: approve AB12
    checks: [{reply: true, contains: Hello}]
    reference: [{reply: Hello.}]
"""
PLUGINS = {
    "mem0": (MEM0, MEM0_CASE, ""),
    "camofox": (CAMOFOX, CAMOFOX_CASE, ""),
    "recipes": (RECIPES, RECIPES_CASE, "[recipes] approval reply"),
}


def main(folder, options):
    project, outcomes = new_project(folder), {}
    for name, (agent, case, logged) in PLUGINS.items():
        project.write(f"agents/{name}/agent.yaml", agent)
        project.case(name, case)
        record = project.pytest(f"cases/{name}", f"--agent={name}", *options).record()
        log = record["folder"] / "openclaw.log"
        has_run = not logged or (log.exists() and logged in log.read_text())
        outcomes[name] = record["outcome"] if has_run else "its hook did not run"
    print(outcomes)
    return set(outcomes.values()) != {"passed"}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--keep", type=Path)
    args, rest = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(args.keep or Path(scratch), rest))
