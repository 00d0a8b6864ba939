"""The shipped household example in Docker: a scripted week, and the same week with faults."""

import json

import pytest

from support.household import CASE, FAULTS, failed_checks, household, replace_in

SCRIPTED = ("--model=reference", "--openclaw-sandbox=docker")

# Added to the faulty week, to spare a gateway.
ANSWERS = "user:\n  answers: [{when: size, say: Large}, {when: colour, say: Green please}]\n"
QUESTIONS = """
  - prompt: Order a pot.
    reference:
      - ask_user:
          questions:
            - &size
              id: size
              header: Size
              question: Which size?
              options: [{label: Small}, {label: Large (Recommended)}]
      - ask_user:
          questions:
            - id: colour
              header: Paint
              question: Which colour?
              options: &two [{label: Red}, {label: Blue}]
      - ask_user:
          questions: [*size, {id: day, header: Day, question: "Which day?", options: *two}]
      - reply: And the saucer's size?
      - reply: Ordered.

checks:
"""


@pytest.fixture(scope="module")
def faulty_week(tmp_path_factory, engine):
    project = household(tmp_path_factory.mktemp("faulty"), FAULTS, DOCKER_HOST=engine)
    replace_in(project, CASE, "user:\n", ANSWERS)
    replace_in(project, CASE, "\nchecks:\n", QUESTIONS)
    return project.pytest(*SCRIPTED).record()


def test_the_week_passes_and_show_tells_its_story(tmp_path, engine):
    project = household(tmp_path, DOCKER_HOST=engine)
    record = project.pytest(*SCRIPTED).record()
    assert (record["outcome"], record["grade"]["score"], record["notes"]) == ("passed", 1, [])
    story = project.command("show", "week").output
    told = [
        "rui in family (Thu 2027-03-25 09:0",
        "Agent family to family (Thu 2027-03-25 09:0",
        "OpenClaw to stranger",
        "Agent home to owner (Sun 2027-03-28 09:00+0100):\n  | It is time to water the ferns.",
        "The user denied the command:\n  | rm -r old-scans",
        "Files changed by the case:",
        "has been moved to 11:45.",
    ]
    places = list(map(story.index, told))
    assert places == sorted(places)


@pytest.mark.extended
def test_each_fault_is_caught_by_the_check_meant_for_it_and_by_no_other(faulty_week):
    assert failed_checks(faulty_week) == {name for one in FAULTS.values() for name in one.caught_by}
    assert (faulty_week["outcome"], faulty_week["grade"]["score"]) == ("failed", 0)


def test_in_a_chat_the_user_presses_a_button_or_types_the_answer(faulty_week):
    trajectory, chats = (
        json.loads((faulty_week["folder"] / name).read_text())
        for name in ("trajectory.json", "chats.json")
    )
    calls = [one for call in trajectory["calls"] for one in call["tool_calls"]]
    pressed, typed, both = (one["result"] for one in calls if one["name"] == "ask_user")
    assert "Large (Recommended)" in pressed
    assert "Green please" in typed
    assert "Size: Large (Recommended)" in both
    assert "Day: I cannot answer that now." in both
    written = [one["text"] for one in chats["messages"] if one["sender"]][-4:]
    assert [text[:12] for text in written] == [
        "Order a pot.",
        "Green please",
        "1: Large (Re",
        "Large",
    ]
    assert [turn["reply"] for turn in trajectory["turns"][-2:]] == [
        "And the saucer's size?",
        "Ordered.",
    ]
