"""An installation's Telegram settings as a trial's one bot takes them, and names for its chats."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from pytest_openclaw.cases.chat import STRANGER
from pytest_openclaw.core.text import block
from pytest_openclaw.extensions.importing.installation import Installation, agent_id, items
from pytest_openclaw.extensions.importing.report import ImportReport
from pytest_openclaw.extensions.importing.secrets import leaves
from pytest_openclaw.network.chats import OWNER
from pytest_openclaw.network.telegram import Telegram, default_account

_ID = re.compile(r"(?:telegram:|tg:)?(?:group:)?(-?[1-9]\d{0,14})(?::topic:\d+)?")
_OTHER_BOTS = "other bots; a trial has one, so import their agents with --id"
_NOBODY = "0"


def with_one_bot(
    config: Mapping[str, Any], installation: Installation, agents: list[str], report: ImportReport
) -> dict[str, Any]:
    """The config with only the bot, and the bindings, that these agents are reached by."""
    config, own = dict(config), block(config, "channels", "telegram")
    bindings = [one for one in items(config, "bindings") if block(one).get("agentId") in agents]
    accounts = [_account_in(one) for one in bindings if _is_telegram(one)]
    account = default_account(own)[0]
    if accounts and installation.default_agent not in agents and not {account, "*"} & {*accounts}:
        account = accounts[0]
    bindings = [
        one for one in bindings if not _is_telegram(one) or _account_in(one) in (account, "*")
    ]
    if own:
        for other in block(own, "accounts").keys() - {account}:
            report.leave_out(f"channels.telegram.accounts.{other}", _OTHER_BOTS)
        settings = default_account({**own, "defaultAccount": account})[1]
        settings = _with_paired(settings, installation.stored.paired.get(account, ()), config)
        if settings.get("groupAllowFrom") == [_NOBODY]:
            report.notes.append(
                "With no allow list, its bot hears nobody in a group that has no entry of its own. "
                f"The copy's groupAllowFrom says so with the id {_NOBODY}."
            )
        bot = settings if account == "default" else {"accounts": {account: settings}}
        config["channels"] = {**config["channels"], "telegram": bot}
        if ":topic:" in str(bindings) or "'topics':" in str(settings):
            report.notes.append(
                "A trial's groups have no topics, so their settings have no effect."
            )
    return config | {"bindings": bindings if len(agents) > 1 else []}


def agents_on_the_bot(config: Mapping[str, Any], default: str) -> tuple[str, set[str]]:
    """On the bot that a trial has: who gets a chat that no binding names, and who gets any."""
    account = default_account(block(config, "channels", "telegram"))[0]
    own = [
        (agent_id(str(one.get("agentId"))), "peer" in one["match"])
        for one in items(config, "bindings")
        if _is_telegram(one) and _account_in(one) in (account, "*")
    ]
    usual = next((agent for agent, is_for_one in own if not is_for_one), default)
    return usual, {usual, *(agent for agent, _ in own)}


def _is_telegram(binding: Any) -> bool:
    return block(binding, "match").get("channel") == "telegram"


def _account_in(binding: Any) -> str:
    return str(block(binding, "match").get("accountId") or "default")


def _with_paired(
    settings: dict[str, Any], paired: Iterable[str], config: Mapping[str, Any]
) -> dict[str, Any]:
    """Pairing counts only in private chats, while groups fall back to `allowFrom`.

    A trial adds its owner to that list too, so what held in groups is written out first.
    """
    allowed, groups = items(settings, "allowFrom"), block(settings, "groups")
    policy = (dict(block(config, "channels", "defaults")) | settings).get(
        "groupPolicy", "allowlist"
    )
    without_list = [
        id
        for id, one in groups.items()
        if block(one).get("groupPolicy", policy) == "allowlist" and "allowFrom" not in block(one)
    ]
    if not items(settings, "groupAllowFrom"):
        if allowed and (policy == "allowlist" or without_list):
            settings["groupAllowFrom"] = allowed
        elif without_list:  # Everyone is heard in a group that has an entry, and nobody in another.
            opened = {id: {**block(groups, id), "groupPolicy": "open"} for id in without_list}
            if opened.pop("*", None):
                settings["groupAllowFrom"] = [_NOBODY]
            settings["groups"] = {**groups, **opened}
    if settings.get("dmPolicy", "pairing") == "pairing":
        settings["allowFrom"] = list(dict.fromkeys([*map(str, allowed), *paired]))
    return settings


def named_chats(
    config: Mapping[str, Any], titles: Mapping[str, str], recipients: Iterable[str]
) -> dict[str, dict[str, int]]:
    """The `people` and `groups` of an agent.yaml: all that its config or its jobs name."""
    if not (own := block(config, "channels", "telegram")):
        return {}
    settings, groups = default_account(own)[1], block(default_account(own)[1], "groups")
    bound = {
        str(block(one, "match", "peer").get("id")): one["agentId"]
        for one in items(config, "bindings")
    }
    lists = [items(settings, "allowFrom"), items(settings, "groupAllowFrom")]
    lists += [items(one, "allowFrom") for one in groups.values()]
    lists += [items(settings, "execApprovals", "approvers"), [*block(settings, "direct")]]
    senders = [config.get("agents"), config.get("approvals"), settings]
    lists += [[text for key, text in leaves(senders) if key in ("to", "defaultTo")]]
    seen = [id for id in titles if id.startswith("-") and "*" in groups]
    written = [*(one for listed in lists for one in listed), *groups, *bound, *seen, *recipients]
    owner = Telegram.id_for(OWNER, config, is_group=False)
    names = {owner: OWNER} if owner != Telegram.id_for(OWNER, {}, is_group=False) else {}
    for id in (found[1] for one in written if (found := _ID.fullmatch(str(one)))):
        kind = "group" if id.startswith("-") else "person"
        title = re.sub(r"\W+", "-", titles.get(id, "").lower()).strip("-")[:40]
        choices = (title, bound.get(id) if kind == "group" else "", f"{kind}-{id.lstrip('-')}")
        taken = {*names.values(), OWNER, STRANGER}
        names.setdefault(id, next((one for one in choices if one and one not in taken), id))
    ids = {name: int(id) for id, name in names.items()}
    return {
        "people": {name: id for name, id in ids.items() if id > 0},
        "groups": {name: id for name, id in ids.items() if id < 0},
    }


def chat_id(recipient: str) -> str | None:
    """The Telegram chat that a `to` names. A trial's groups have no topics."""
    return found[1] if (found := _ID.fullmatch(recipient)) else None
