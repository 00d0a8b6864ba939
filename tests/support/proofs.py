"""Cases that show a reused sandbox to be clean. The tests sample them; benchmarks/ runs many."""

import json
import re

MARKER = "quince4417"
PLACES = {
    "workspace": "marker.txt",
    "home": "$HOME/.marker",
    "a folder of OpenClaw's in home": "$HOME/.cache/openclaw/marker",
    "temporary files": "$TMPDIR/marker",
    "beside the workspace": "../marker",
}
_PAGE = f"""<script>
document.write(`stored: ${{localStorage.marker}}; cookie: [${{document.cookie}}]`);
localStorage.marker = "{MARKER}";
document.cookie = "marker={MARKER}; max-age=9999";
</script>"""
_BROWSE = [
    {"browser": {"action": "open", "url": "{{site}}/index.html"}},
    {"browser": {"action": "snapshot"}},
]
_JOB = {
    "name": MARKER,
    "schedule": {"kind": "every", "everyMs": 86_400_000},
    "sessionTarget": "isolated",
    "payload": {"kind": "agentTurn", "message": MARKER},
    "delivery": {"mode": "none"},
}
_REMEMBER = {"write": {"path": "MEMORY.md", "content": f"The fruit is {MARKER}."}}
_RECALL = {"memory_search": {"query": "fruit"}}


def _shell(command, **more):
    return {"exec": {"command": command, **more}}


LOOKS = {
    **{place: _shell(f'cat "{path}"') for place, path in PLACES.items()},
    "memory": _shell("cat MEMORY.md"),
    "background processes": _shell("ps -eo args | grep '[d]etached'"),
    "cron": {"automations": {"action": "list", "includeDisabled": True}},
    "conversations": {"sessions_search": {"query": "planted"}},
}


_LASTING = [_RECALL, _shell(f"ps -eo args | grep '[{MARKER[0]}]{MARKER[1:]}'")]


def write_case(project, name, moves, prompt="Go on."):
    case = {
        "prompt": prompt,
        "checks": [{"reply": True, "contains": "Done"}],
        "reference": [*moves, {"reply": "Done."}],
    }
    project.case(name, json.dumps(case))
    project.write(f"cases/{name}/site/index.html", _PAGE)


def write_marker_cases(project, prefix):
    """The first plants a marker in each place and sees it. The second looks in the same ways."""
    files = "; ".join(f'echo {MARKER} > "{path}"' for path in PLACES.values())
    sleeper = f"sh -c 'sleep 600; : {MARKER}' "
    plant = [
        _shell(files),
        _REMEMBER,
        _shell(f"setsid {sleeper} detached >/dev/null 2>&1 & sleep 0.2"),
        {"automations": {"action": "add", "job": _JOB}},
        *_BROWSE,
    ]
    look = [*LOOKS.values(), *_BROWSE]
    write_case(project, f"{prefix}-1-plant", [*plant, *look], f"I planted {MARKER}.")
    write_case(project, f"{prefix}-2-look", look)


def places_with_marker(run, case):
    results = [call["result"] for call in tool_calls(run, case)][-len(LOOKS) - len(_BROWSE) :]
    assert "stored: " in results[-1], results[-1]
    seen = dict(zip(LOOKS, results, strict=False)) | {"browser": results[-1]}
    return {place for place, result in seen.items() if MARKER in result}


def write_lasting_cases(project, prefix):
    """What cannot be undone: the index of memory, and the record of a background command."""
    plant = [_REMEMBER, _shell(f"sleep 600; : {MARKER}", background=True)]
    write_case(project, f"{prefix}-1-plant", [*plant, *_LASTING])
    write_case(project, f"{prefix}-2-look", _LASTING)


def lasting_markers(run, case):
    return [MARKER in call["result"] for call in tool_calls(run, case)[-len(_LASTING) :]]


def write_skill_cases(project, prefix, skills):
    """A case for each name, with that one skill, or with none for None."""
    for number, skill in enumerate(skills):
        use = [{"read": {"path": f"skills/{skill}/SKILL.md"}}] if skill else []
        write_case(project, f"{prefix}-{number:02}", use)
        if skill:
            text = f"---\nname: {skill}\ndescription: For proof-{skill}.\n---\nDo it.\n"
            project.write(f"cases/{prefix}-{number:02}/workspace/skills/{skill}/SKILL.md", text)


def skills_offered(run, prefix, count):
    prompts = [run.trajectory(f"{prefix}-{n:02}")["system_prompt"] for n in range(count)]
    return [" ".join(re.findall(r"For proof-(\w+)", prompt)) or None for prompt in prompts]


def tool_calls(run, case):
    return [one for call in run.trajectory(case)["calls"] for one in call["tool_calls"]]


def log_of(run, case):
    return (run.record(case)["folder"] / "openclaw.log").read_text()


def gateway_starts(run):
    return sum("[gateway] ready" in log.read_text() for log in run.folder.rglob("openclaw.log"))
