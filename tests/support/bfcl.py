"""Small files in BFCL's format."""

import json


def function(name, required=(), **types):
    """A type is a schema or the name of one."""
    properties = {key: {"type": t} if isinstance(t, str) else t for key, t in types.items()}
    parameters = {"type": "dict", "properties": properties, "required": list(required)}
    return {"name": name, "description": f"Does {name}.", "parameters": parameters}


OVEN = function("oven.heat", ["degrees"], degrees="integer", mode="string")
SCALE = function("read", ["grams"], grams={"type": "array", "items": {"type": "float"}})
HEAT = {"oven.heat": {"degrees": [180], "mode": ["fan assisted", ""]}}
WEIGH = {"read": {"grams": [[1.0, 2.5]]}}


def row(id, answer=None, functions=(OVEN,), earlier=()):
    messages = [{"role": role, "content": text} for role, text in earlier]
    messages.append({"role": "user", "content": f"Do <{id}>."})
    question = {"id": id, "question": [messages], "function": list(functions)}
    return question, answer and {"id": id, "ground_truth": answer}


def write_rows(project, *rows, name="kitchen.json"):
    questions, answers = zip(*rows, strict=True)
    if any(answers):
        project.write(f"data/possible_answer/{name}", _lines(filter(None, answers)))
    return project.write(f"data/{name}", _lines(questions))


def _lines(rows):
    return "".join(json.dumps(one) + "\n" for one in rows)
