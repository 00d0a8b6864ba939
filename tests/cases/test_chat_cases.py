"""Mistakes in a case that has a channel, and the runs in which it cannot have one."""

import pytest

from support.collecting import loaded, refusal

CHAT = "channel: telegram\npeople: {rui: {id: 5551}}\ngroups: {family: {id: -1001}}\n"
CHECK = "checks: [{delivered: owner}]\n"
PLAIN = "checks: [{reply: true, contains: a}]\n"
WHOLE = f"{CHAT}prompt: Hi\n{CHECK}reference: [reply: Hi]\n"


def step(entry):
    return f"{CHAT}turns: [{entry}]\n{CHECK}"


def check(entry):
    return f"{CHAT}checks: [{entry}]\nprompt: Hi\n"


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (step("{prompt: Hi, from: ruy}"), ":4: there is no person or group named ruy. Did you"),
        (step("{prompt: Hi, in: work}"), ":4: there is no person or group named work. Add it"),
        (step("{prompt: Hi, from: family}"), ":4: family is a group."),
        (step("{prompt: Hi, in: rui}"), ":4: rui is a person."),
        (step("{prompt: Hi, mention: false}"), ":4: mention is for a message in a group."),
        (step("{prompt: Hi, new_conversation: true}"), ":4: in a chat, the message /new"),
        (step("{react: 👍, from: ana}"), ":4: there is no person or group named ana."),
        (step("{prompt: Hi, checks: [{delivered: ana}]}"), ":4: there is no person or group"),
        (check("{delivered: famly, max: 0}"), ":4: there is no person or group named famly."),
        (check("{delivered: owner, min: 0}"), ":4: min: 0 always holds."),
        (check("{delivered: owner, after: 2027-03-08}"), ":4: after and before need the case"),
        (check("{delivered: owner, after: noon}"), ":4: after: give a date and time"),
        (check("{delivered: owner, after: 2027-03-09, before: 2027-03-08}"), ":4: after must be"),
        (check("{delivered: owner, reaction: 👍, contains: a}"), ":4: a reaction is no message"),
        (f"prompt: Hi\n{CHECK}", ":2: there are no chats without a channel."),
        (f"turns: [{{prompt: Hi, from: owner}}]\n{PLAIN}", ":1: there are no chats without"),
        (f"turns: [{{press: OK}}]\n{PLAIN}", ":1: there are no chats without a channel."),
        (f"people: {{rui: {{}}}}\nprompt: Hi\n{PLAIN}", ":1: people and groups need a channel."),
        (WHOLE.replace("telegram", "telegramm"), ":1: channel should be 'telegram'"),
        (WHOLE.replace("-1001", "1001"), ":3: family: on Telegram the id of a group is a neg"),
        (WHOLE.replace("5551}", "5551}, ana: {id: 5551}"), ":2: ana and rui have the same id."),
        (WHOLE.replace("family", "rui"), "rui is the name of both a person and a group."),
        (f"{CHAT}prompt: Hi\n", "nothing here can earn a score"),
    ],
)
def test_a_mistake_is_named_with_its_line(project, text, error):
    assert error in refusal(loaded, project, text)


@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ("--openclaw-driver=cli", "`channel`"),
        ("--openclaw-version=2026.6.11", "`channel` needs OpenClaw 2026.9 or later"),
    ],
)
def test_it_is_skipped_where_a_channel_cannot_work(project, option, reason):
    project.case("chat/hi", WHOLE)
    result = project.pytest("--model=reference", "--openclaw-sandbox=local", "-rs", option)
    assert list(result.junit_outcomes.values()) == ["skipped"]
    assert reason in result.output
