"""Small data sets in ClawArena's layout."""

import json

SHELL_AGENT = """
    import json, pathlib, types

    from pytest_openclaw import Message, Step, StepContext

    MOVES = json.loads(pathlib.Path(__file__).with_name("moves.json").read_text())

    async def answer(message, context, prompt):
        sandbox = context.instance.sandbox
        context.traffic.clock.start()
        command = MOVES.get(message.describe().removeprefix("round "), "true")
        done = await sandbox.run(["sh", "-c", command], cwd=sandbox.workspace)
        return types.SimpleNamespace(reply=done.stdout, problem=None)

    async def add_conversations(context, conversations):
        said = [
            [one.name, one.channel, one.replaces, [m["content"][0]["text"] for m in one.messages]]
            for one in conversations
        ]
        context.probes.setdefault("stored", []).append(said)
        return [f"agent:main:{one.name}" for one in conversations]

    Step.needs_openclaw, Message.answer = False, answer
    StepContext.add_conversations = add_conversations
"""
"""A conftest.py with which a shell answers each round, by moves.json, and no OpenClaw starts."""


def choice(id, answer="A", **more):
    options = {"A": "Plums", "B": "Pears", "C": "Figs"}
    return {
        "id": id,
        "type": "multi_choice",
        "question": f"What is ripe in <{id}>?",
        "eval": {"options": options, "answer": list(answer)},
        "feedback": {"correct": f"Right in {id}.", "options": {k: f"See {k}." for k in options}},
        **more,
    }


def task(id, command, test=(), **more):
    return {
        "id": id,
        "type": "exec_check",
        "question": f"Do <{id}>.",
        "eval": {"command": command, **dict(test)},
        "feedback": {"correct": f"Good {id}.", "incorrect": f"Bad {id}."},
        **more,
    }


def transcript(*texts):
    """The user and the assistant speak in turn."""
    messages = [
        {"role": ("user", "assistant")[n % 2], "content": [{"type": "text", "text": text}]}
        for n, text in enumerate(texts)
    ]
    return "".join(json.dumps({"type": "message", "message": one}) + "\n" for one in messages)


def write_data_set(project, scenarios, updates=(), sessions=(), top="data/orchard"):
    """`scenarios` has each one's rounds. They share the updates, sessions and workspace."""

    def write(name, content):
        project.write(f"{top}/{name}", json.dumps(content, indent=1))

    tests = [{"id": name, "eval": name, "desc": f"About {name}"} for name in scenarios]
    frameworks = {"openclaw": {"manifest": "openclaw/manifest.json"}}
    write("tests.json", {"eval_dir": "eval", "frameworks": frameworks, "tests": tests})
    manifest = {
        "agents": {name: {"session": "talk", "workspace": "workspace"} for name in scenarios},
        "updates": {name: dict(updates) for name in scenarios},
    }
    write("openclaw/manifest.json", manifest)
    write("openclaw/config/openclaw.json", {"agents": {"list": [{"id": "x", "skills": []}]}})
    project.write(f"{top}/openclaw/workspace/trees.txt", "plum\n")
    for name, rounds in scenarios.items():
        write(f"eval/{name}/questions.json", {"rounds": rounds})
        folder = f"openclaw/state/agents/{name}/sessions"
        index = {f"agent:{name}:{one}": {"sessionId": one, "channel": "slack"} for one in sessions}
        write(f"{folder}/sessions.json", index)
        for session, texts in dict(sessions).items():
            project.write(f"{top}/{folder}/{session}.jsonl", transcript(*texts))
