"""One case that every version of OpenClaw, under either driver, must play alike."""

OLDER = "2026.6.11"

CASE = """
    turns:
      - Write the word ripe to fruit.txt.
      - Is it still ripe?
    checks:
      - file: fruit.txt
        equals: ripe
    reference:
      # It fails, which older versions remark on after the reply.
      - exec: {command: "printf ripe | tee fruit.txt; exit 3"}
      - reply: Written.
      - read: {path: fruit.txt}
      - reply: "It is.\\n\\nEat it."
"""

SHAPE = {
    "replies": ["Written.", "It is.\n\nEat it."],
    "problems": [None, None],
    "model calls": [1, 1, 2, 2],
    "tool calls": [
        (
            "exec",
            {"command": "printf ripe | tee fruit.txt; exit 3"},
            "ripe\n\n(Command exited with code 3)",
        ),
        ("read", {"path": "fruit.txt"}, "ripe"),
    ],
}


def shape_of(trajectory):
    tool_calls = [one for call in trajectory["calls"] for one in call["tool_calls"]]
    return {
        "replies": [turn["reply"] for turn in trajectory["turns"]],
        "problems": [turn["problem"] for turn in trajectory["turns"]],
        "model calls": [call["turn"] for call in trajectory["calls"]],
        "tool calls": [(one["name"], one["arguments"], one["result"]) for one in tool_calls],
    }
