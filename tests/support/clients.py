"""For tests of the client: an environment that leads only to loopback, rows and a small world."""

import json
import os
import re

from support.provider import KEY, answer, user_text

MODEL = "gpt-oss-120b"
_OURS = re.compile(r"OPENCLAW_.*|.*_(API_KEY|BASE_URL)")


def clear_environment(patch):
    for name in filter(_OURS.fullmatch, list(os.environ)):
        patch.delenv(name)


def stand_in_for_cerebras(patch, provider):
    clear_environment(patch)
    patch.setenv("CEREBRAS_BASE_URL", provider.url)
    patch.setenv("CEREBRAS_API_KEY", KEY)


def tool(name, **types):
    parameters = {"type": "object", "properties": {key: {"type": t} for key, t in types.items()}}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def tool_names(request):
    return [one["function"]["name"] for one in request.get("tools", [])]


AREA, WEATHER = tool("geometry.area", side="integer"), tool("weather", city="string")
ROWS = {
    "simple": ([WEATHER], [("weather", {"city": "Lyon"})]),
    "dotted": ([WEATHER, AREA], [("geometry.area", {"side": 4})]),
    "parallel": ([AREA], [("geometry.area", {"side": 2}), ("geometry.area", {"side": 3})]),
    "clashing": ([tool("exec", command="string")], [("exec", {"command": "touch ran"})]),
    "irrelevant": ([WEATHER], []),
}


def calls_of(row):
    """As a model writes them, which never sees a dot."""
    return [(name.replace(".", "_"), arguments) for name, arguments in ROWS[row][1]]


def is_right(row, result):
    return [(call["name"], call["arguments"]) for call in result["tool_calls"]] == ROWS[row][1]


class Bank:
    """Five requests, each of which needs what the one before left."""

    TOOLS = (tool("bank.balance"), tool("bank.deposit", amount="integer"))
    REQUESTS = tuple(f"<bank> Double my savings, time {number}." for number in range(1, 6))

    def __init__(self):
        self.balance = 3

    def run(self, name, arguments):
        self.balance += arguments["amount"] if name == "bank.deposit" else 0
        return json.dumps({"balance": self.balance})

    async def play(self, agent):
        history = []
        for request in self.REQUESTS:
            history.append({"role": "user", "content": request})
            while True:
                history.append(turn := await agent(history, self.TOOLS))
                if not turn.tool_calls:
                    break
                for call in turn.tool_calls:
                    result = self.run(**call["function"])
                    history.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        return history


def banker(request):
    """It knows nothing but what the results in its request say."""
    messages = request["messages"]
    results = [json.loads(one["content"]) for one in messages if one["role"] == "tool"]
    step = len(results) - 2 * (user_text(request).count("<bank>") - 1)
    look, deposit = [name for name in tool_names(request) if name.startswith("bank")]
    if step == 0:
        return answer(calls=[(look, {})])
    if step == 1:
        return answer(calls=[(deposit, {"amount": results[-1]["balance"]})])
    return answer(f"You have {results[-1]['balance']}.")
