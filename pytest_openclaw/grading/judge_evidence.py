"""The evidence as the judge reads it, and a list of what it is not shown."""

import json
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import PurePosixPath

from pytest_openclaw.core.evidence import Evidence
from pytest_openclaw.core.secrets import Secrets
from pytest_openclaw.core.text import counted, decode, first_few, one_line, printable, shorten
from pytest_openclaw.core.trajectory import StepInfo, TurnCause
from pytest_openclaw.core.usage import TOKENS_PER_IMAGE
from pytest_openclaw.core.workspace import (
    FOLDER,
    UNREADABLE,
    Entry,
    changed_paths,
    describe,
    diff,
    find,
    laid_over,
)
from pytest_openclaw.grading.document_reader import MAX_IMAGES
from pytest_openclaw.grading.documents import (
    Document,
    is_cache,
    read_documents,
    text_in_place_of,
    without_secrets,
)
from pytest_openclaw.grading.normalise import normalise

MAX_CHARACTERS = 200_000
"""What a prompt is filled to. Only the work itself may take more, up to the judge's context."""
_BYTES_PER_TOKEN = 2.5
_MAX_ANSWER_TOKENS = 16_000
_MIN_PIECE_CHARACTERS = 200
_CUT_NOTICE_CHARACTERS = 150
_MAX_LISTED_FILES = 200
_HIDDEN = "[model]"
_REASONING = re.compile(r"\A\s*<(think|thinking)>.*?</\1>", re.DOTALL)
_TEXT_SUFFIXES = (".txt", ".md", ".csv", ".tsv", ".json", ".html", ".xml", ".yaml", ".yml", ".py")
_OFFICE_NAMES = {".docx": "Word", ".xlsx": "Excel", ".pdf": "PDF"}
_PRIORITY_NAMES = ("Messages and named files", "Other files", "Tool calls", "Results of tool calls")
_LEFT_OUT_OF = {
    "docx": "its formatting and charts",
    "xlsx": "its formatting, charts, pictures and comments",
    "pdf": "the layout of pages that are not attached",
}

_FAMILIES = (
    "chatgpt|gpt|claude|gemini|gemma|llama|mistral|qwen|deepseek|kimi|minimax|glm|chatglm|grok"
    "|通义千问"
)
_MAKERS = (
    "openai|anthropic|google(?: deepmind)?|meta(?: ai)?|mistral ai|alibaba(?: cloud| group)?"
    "|deepseek(?: ai)?|moonshot(?: ai)?|minimax|zhipu(?: ai)?|z\\.ai|xai"
)
_MODEL = (
    rf"(?:(?:{_MAKERS})['\u2019]s )?\**(?:{_FAMILIES})"
    r"(?:[ -]?(?:[a-z]?\d+(?:\.\d+)*[a-z]?|opus|sonnet|haiku|pro|flash|mini))*\**(?![a-z])"
)
_OWN_NAME = re.compile(
    rf"(\b(?:I am|I['\u2019]m|my name is|co-authored-by:) |我是 ?|私は ?){_MODEL}"
    rf"|(\bas ){_MODEL}(?=, I\b)",
    re.IGNORECASE,
)
_OWN_MAKER = re.compile(
    r"(\b(?:I am|I['\u2019]m|I was|my name is) (?:\[model\],? )?(?:an? [\w -]{,40}?,? )?"
    rf"(?:made|created|trained|developed|built) by )(?:{_MAKERS})\b",
    re.IGNORECASE,
)

Piece = tuple[str, str, int]
"""A heading, its text, and the most characters of that to show."""


class SectionPriority(IntEnum):
    """The order in which the parts of the evidence get room."""

    WORK = 0
    """The conversation, and the files that it or the case names."""
    FILE = 1
    TOOL = 2
    RESULT = 3
    CACHE = 4


@dataclass(eq=False)
class EvidenceSection:
    """One part of the evidence under its own heading, such as a reply or a file."""

    heading: str
    text: str
    priority: SectionPriority
    path: str = ""

    @cached_property
    def size(self) -> int:
        return len(lay_out([(self.heading, self.text)])) + 2


@dataclass(frozen=True)
class EvidenceGap:
    """Something that the judge is not shown. A criterion that depends on it gets no score."""

    words: str
    """For the judge, outside the boundary lines, so they hold nothing that the agent wrote."""
    path: str = ""
    is_work: bool = False
    is_text: bool = False
    is_cut: bool = True
    """False for what is routine, such as a document's formatting, and is not reported."""

    def __str__(self) -> str:
        return f"{self.words} ({printable(self.path)})" if self.path else self.words


@dataclass(frozen=True)
class JudgeLimits:
    """What the judge's model can take. None is what its catalog does not say."""

    context_window: int | None = None
    images: bool | None = False


def _users_words(evidence: Evidence) -> str:
    """Not a job's message, which the agent may have written, nor what a persona echoes of it."""
    turns = evidence.trajectory.turns
    return "\n".join(turn.prompt for turn in turns if turn.started_by == "message")


def name_hider(evidence: Evidence, model_names: Collection[str]) -> Callable[[str], str]:
    """A function that takes the contestant's names out of a text."""
    # What the user wrote is the same for every contestant, so a name in it gives none away.
    given = _users_words(evidence).lower()
    names = _name_pattern([name for name in model_names if name.lower() not in given])
    return lambda text: names.sub(_HIDDEN, text)


def fit(
    pieces: Iterable[Piece], hide: Callable[[str], str], cuts: list[str]
) -> list[tuple[str, str]]:
    """Each heading with as much of its text as there is room for. What is cut joins `cuts`."""
    cleaned = [(heading, printable(hide(text)), limit) for heading, text, limit in pieces]
    ceiling = _ceiling([min(len(text), limit) for _, text, limit in cleaned], MAX_CHARACTERS)
    shown = []
    for heading, text, limit in cleaned:
        limit = min(limit, ceiling)
        if len(text) > limit:
            cuts.append(f"{heading}: {len(text) - limit:,} characters cut")
        shown.append((heading, shorten(text, limit)))
    return shown


def lay_out(sections: Iterable[tuple[str, str]]) -> str:
    """Headings are ours. Every line from the trial starts with "| ", so none can pose as one."""
    return "\n\n".join(f"## {heading}\n{text}".replace("\n", "\n| ") for heading, text in sections)


class JudgeEvidence:
    """A trial's evidence as text and images, blinded and cut to fit the judge's context."""

    def __init__(
        self,
        evidence: Evidence,
        outputs: Collection[str],
        model_names: Collection[str],
        criteria: str = "",
        limits: JudgeLimits | None = None,
        secrets: Secrets | None = None,
    ) -> None:
        self.gaps: list[EvidenceGap] = []
        self.images: list[tuple[str, str]] = []
        """The label and the data URL of each."""
        self._evidence, self._limits = evidence, limits or JudgeLimits()
        self._secrets = secrets or Secrets()
        self._asked = f"{criteria}\n{_users_words(evidence)}"
        sections = [
            *_conversation(evidence),
            *self._files(outputs),
            *_overwritten(evidence),
            *_services(evidence),
        ]
        sections += _chats(evidence)
        hide = name_hider(evidence, model_names)
        for section in sections:
            section.text = printable(_hide_own_name(hide(section.text), self._asked))
        shown = self._fit(sections, self._capacity(sections, criteria))
        self.text = lay_out(shown)
        # With and without the headings, and with a tool call's \n read as the line end that it is.
        bare = "\n".join(text for _, text in shown)
        self._quotable = [_letters(text) for text in (self.text, bare, _unescaped(bare))]

    @property
    def cuts(self) -> list[str]:
        """What the judge does not see whole, for the record."""
        return [str(gap) for gap in self.gaps if gap.is_cut]

    def holds_quote(self, quote: str) -> bool:
        """Spacing, punctuation and case may differ, and "..." may stand for a gap."""
        return any(self._holds(spelling) for spelling in {quote, _unescaped(quote)})

    def _holds(self, quote: str) -> bool:
        parts = [part for part in map(_letters, re.split(r"\.\.\.|…|⋯|・・・", quote)) if part]
        if not parts:
            return bool(quote.strip(" .…|#\n")) and quote.strip() in self.text
        return any(_has_in_order(text, parts) for text in self._quotable)

    def _files(self, outputs: Collection[str]) -> Iterator[EvidenceSection]:
        seed, workspace = self._evidence.seed, self._evidence.workspace
        changed = dict.fromkeys(changed_paths(seed, workspace))
        said = "\n".join([self._asked, *(turn.reply for turn in self._evidence.trajectory.turns)])
        is_partial = self._note_lost_folders()
        priorities = {path: _priority(path, outputs, said) for path in (*outputs, *changed)}
        paths = [path for path in priorities if find(workspace, path) != FOLDER]
        paths.sort(key=lambda path: (path not in outputs, priorities[path], path.count("/")))
        # A cache is listed only as far as there is room, and never counts as missing evidence.
        others = [
            path for path in paths[_MAX_LISTED_FILES:] if priorities[path] < SectionPriority.CACHE
        ]
        entries = {path: find(workspace, path) for path in (*paths[:_MAX_LISTED_FILES], *others)}
        files = {
            path: entry.data
            for path, entry in entries.items()
            if entry
            and priorities[path] < SectionPriority.CACHE
            and not path.lower().endswith(_TEXT_SUFFIXES)
        }
        documents = read_documents(files, self._max_images())
        for number, (path, entry) in enumerate(entries.items(), start=1):
            state = "changed" if path in seed else "created"
            if not entry and is_partial and self._evidence.lost(path):
                state, entry = "could not be kept", Entry("omitted", note=UNREADABLE)
            elif not entry:
                state = "deleted" if path in seed else "expected, but missing"
            elif path not in changed:
                state = "as it was given"
            section = EvidenceSection(f"File {number}", "", priorities[path], path)
            content = self._content(section, entry, documents.get(path)) if entry else ""
            section.heading += f" ({state}): path, then content"
            section.text = f"{path}\n{content}"
            yield section

    def _note_lost_folders(self) -> bool:
        """Return whether the workspace lacks files that are not even listed in it."""
        lost = self._evidence.gaps
        folders = [folder for folder in lost.folders if not is_cache(f"{folder}/")]
        if lost.is_total or folders:
            words = "Some of the agent's files: not kept, so not listed"
            self.gaps.append(EvidenceGap(words, first_few(folders), is_work=lost.is_total))
        return bool(lost.is_total or lost.folders)

    def _content(self, file: EvidenceSection, entry: Entry, document: Document | None) -> str:
        suffix = PurePosixPath(file.path).suffix.lower()
        if document:
            document = without_secrets(document, entry.data, self._evidence.probes, self._secrets)
            if not document.problem:
                return self._document(file, document)
        if entry.is_lost and (text := text_in_place_of(entry, self._evidence.probes)):
            self._note(file, "all but its text", is_cut=False, is_routine=True)
            return text
        if entry.kind == "omitted" and not entry.is_lost:
            return f"[{describe(entry)}]"
        if entry.kind == "file" and not (document and document.kind != "image"):
            # A few NUL bytes must not put a text file out of the judge's sight.
            if entry.text is not None or suffix in _TEXT_SUFFIXES:
                return decode(entry.data)
            if suffix in _OFFICE_NAMES and not entry.data.startswith((b"PK", b"\xd0\xcf")):
                return f"[{describe(entry)} that is not in {_OFFICE_NAMES[suffix]} format]"
        problem = document.problem if document else "not text" if entry.data else "not kept"
        self._note(file, f"not shown, since {problem}" if document else f"{problem}, so not shown")
        return f"[not shown: {describe(entry)}]"

    def _document(self, file: EvidenceSection, document: Document) -> str:
        count, missing = len(document.images), document.image_count - len(document.images)
        for number, url in enumerate(document.images, start=1):
            self.images.append((f"{file.heading}, image {number} of {document.image_count}", url))
        if not document.is_whole:
            self._note(file, "its end is cut", is_text=True)
        if missing:
            has_vision = self._limits.images is not False
            why = "" if has_vision else ", since the judge takes no images"
            words = f"{counted(missing, 'page' if document.kind == 'pdf' else 'image')} not shown"
            if document.text:
                self._note(file, f"{words} as pictures{why}", is_cut=False, is_routine=True)
            else:
                self._note(file, words + why)
        if count and self._limits.images is None:
            words = "its attached images, if you cannot see them"
            self._note(file, words, is_cut=False, is_routine=bool(document.text))
        if document.kind != "image" and (missing or document.kind != "pdf"):
            self._note(file, _LEFT_OUT_OF[document.kind], is_cut=False, is_routine=True)
        attached = f"{counted(count, 'image')} attached"
        return f"[{document.kind} file; {attached}]\n{document.text}".strip()

    def _note(
        self,
        section: EvidenceSection,
        words: str,
        *,
        is_text: bool = False,
        is_cut: bool = True,
        is_routine: bool = False,
    ) -> None:
        if section.priority < SectionPriority.CACHE:
            is_work = section.priority == SectionPriority.WORK and not is_routine
            heading = section.heading.removesuffix(": path, then content")
            self.gaps.append(
                EvidenceGap(f"{heading}: {words}", section.path, is_work, is_text, is_cut)
            )

    def _max_images(self) -> int:
        if self._limits.images is False:
            return 0
        window = self._limits.context_window
        return min(MAX_IMAGES, max(1, window // 3 // TOKENS_PER_IMAGE)) if window else MAX_IMAGES

    def _capacity(self, sections: Sequence[EvidenceSection], criteria: str) -> int:
        """How many characters of such text fit in the judge's context."""
        if not (window := self._limits.context_window):
            return MAX_CHARACTERS
        tokens = window - min(window // 4, _MAX_ANSWER_TOKENS) - len(self.images) * TOKENS_PER_IMAGE
        work = "".join(
            section.text for section in sections if section.priority == SectionPriority.WORK
        )
        width = len(work.encode()) / len(work) if work else 1
        return max(int((tokens * _BYTES_PER_TOKEN - len(criteria.encode())) / width), 1_000)

    def _fit(self, sections: Sequence[EvidenceSection], capacity: int) -> list[tuple[str, str]]:
        """Each heading with as much of its text as there is room for."""
        whole, room = _whole_sections(sections, capacity)
        long = [
            one for one in sections if one not in whole and one.priority < SectionPriority.CACHE
        ]
        most = max(room // (_MIN_PIECE_CHARACTERS + _CUT_NOTICE_CHARACTERS), 1)
        long.sort(key=lambda one: one.priority)
        cut, dropped = set(long[:most]), long[most:]
        share = _ceiling([one.size for one in cut], room - len(cut) * _CUT_NOTICE_CHARACTERS)
        shown = []
        for section in sections:
            text = section.text
            if section in cut and section.size > share:
                kept = len(text) * share // section.size
                self._note(section, f"{len(text) - kept:,} characters cut", is_text=True)
                text = shorten(text, kept)
            if section in whole or section in cut:
                shown.append((section.heading, text))
        for priority, count in Counter(one.priority for one in dropped).items():
            words = f"{_PRIORITY_NAMES[priority]}: {count:,} left out"
            self.gaps.append(
                EvidenceGap(words, is_work=priority == SectionPriority.WORK, is_text=True)
            )
        return shown


def _whole_sections(
    sections: Sequence[EvidenceSection], capacity: int
) -> tuple[set[EvidenceSection], int]:
    """Those that fit whole, by priority and then from the shortest, and the room left for the rest.

    None takes the last fifth of the room while others wait, so a flood cannot hide them all.
    """
    room = min(capacity, MAX_CHARACTERS)
    reserve, extra = room // 5, capacity - room
    waiting = sum(one.size for one in sections if one.priority < SectionPriority.CACHE)
    whole = set()
    for section in sorted(sections, key=lambda one: (one.priority, one.size)):
        if section.priority == SectionPriority.CACHE and waiting:
            break
        others = max(waiting - section.size, 0)
        lacking = max(section.size + min(others, reserve) - room, 0)
        if lacking <= (extra if section.priority == SectionPriority.WORK else 0):
            whole.add(section)
            room, extra, waiting = room + lacking - section.size, extra - lacking, others
    return whole, room


def _priority(path: str, outputs: Collection[str], said: str) -> SectionPriority:
    name = path.rpartition("/")[2]
    if path in outputs:
        return SectionPriority.WORK
    if is_cache(path):
        return SectionPriority.WORK if path in said else SectionPriority.CACHE
    # A bare word, such as "data", is in the conversation by chance.
    is_named = "." in name and name in said
    whole_name = rf"(?<![\w.-]){re.escape(name)}(?![a-zA-Z0-9_-])"
    return (
        SectionPriority.WORK
        if is_named and re.search(whole_name, said, re.ASCII)
        else SectionPriority.FILE
    )


_STEPS_THAT_ARE_TURNS = ("prompt", "compact")
_CAUSES: dict[TurnCause, str] = {
    "message": "the user's message",
    "answer": "the user's answer to the agent's question",
    "job": "a scheduled job fell due, which the agent itself may have written",
    "heartbeat": "a heartbeat fell due",
    "compact": "the conversation was compacted",
}


def _conversation(evidence: Evidence) -> Iterator[EvidenceSection]:
    trajectory, index = evidence.trajectory, 0
    for earlier in trajectory.history:
        for who, text in (("the user's message", earlier.prompt), ("the reply", earlier.reply)):
            heading = f"Given as earlier history, and not the agent's work: {who}"
            yield EvidenceSection(heading, text, SectionPriority.WORK)
    between = deque(step for step in trajectory.steps if step.kind not in _STEPS_THAT_ARE_TURNS)
    for number, turn in enumerate(trajectory.turns, start=1):
        while between and between[0].number <= trajectory.step_of(number):
            yield _step(between.popleft())
        fresh = " (in a new conversation)" if turn.new_conversation else ""
        whose = f", for the agent {turn.agent}" if turn.agent and trajectory.agents[1:] else ""
        heading = f"Turn {number}: {_CAUSES[turn.started_by]}{fresh}{whose}"
        yield EvidenceSection(heading, turn.prompt, SectionPriority.WORK)
        steps = [step for step in trajectory.calls if step.turn == number and not step.fault]
        for step in steps:
            said = _REASONING.sub("", step.text).strip()
            if said and (step.tool_calls or said not in turn.reply):
                yield EvidenceSection(
                    f"Turn {number}: what the agent said as it worked", said, SectionPriority.WORK
                )
            for call in step.tool_calls:
                index += 1
                asked = f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"
                yield EvidenceSection(f"Tool call {index}", asked, SectionPriority.TOOL)
                yield EvidenceSection(
                    f"Result of tool call {index}", call.result or "", SectionPriority.RESULT
                )
        for one in trajectory.questions:
            if (one.turn, one.kind) == (number, "approval"):
                heading = f"Turn {number}: a command that the user {one.answer}"
                yield EvidenceSection(heading, one.text, SectionPriority.WORK)
        stopped = f" (it was stopped by its {turn.stopped} limit)" if turn.stopped else ""
        if turn.stopped == "crash":
            stopped = " (its own command ended OpenClaw, which stopped it)"
        yield EvidenceSection(
            f"Turn {number}: the agent's reply{stopped}", turn.reply, SectionPriority.WORK
        )
    yield from map(_step, between)


def _step(step: StepInfo) -> EvidenceSection:
    heading = f"Step {step.number}, which the test took without telling the agent"
    return EvidenceSection(
        heading, "\n".join([step.description, *step.paths]), SectionPriority.WORK
    )


def _chats(evidence: Evidence) -> Iterator[EvidenceSection]:
    """They say who wrote each turn's message, and who else was told what."""
    for chat, lines in evidence.chats.describe().items() if evidence.chats else ():
        heading = f"What the chat {one_line(chat)} held at the end"
        yield EvidenceSection(heading, lines, SectionPriority.WORK)


def _overwritten(evidence: Evidence) -> Iterator[EvidenceSection]:
    for step, given, left in evidence.overwritten():
        heading = f"What the agent had done to files that step {step} then replaced or removed"
        changes = diff(laid_over({}, given), laid_over({}, left))
        yield EvidenceSection(heading, changes, SectionPriority.FILE)


def _services(evidence: Evidence) -> Iterator[EvidenceSection]:
    if requests := evidence.requests and evidence.requests.describe():
        heading = "The log of requests to the outside, which the agent could not alter"
        yield EvidenceSection(heading, requests, SectionPriority.WORK)
    if not (history := evidence.services):
        return
    heading = "The services' own log of requests, which the agent could not alter"
    yield EvidenceSection(heading, history.describe_log(), SectionPriority.WORK)
    for name, items in history.describe_state().items():
        yield EvidenceSection(
            f"What the service {name} held at the end", items, SectionPriority.FILE
        )


def _ceiling(sizes: list[int], room: int) -> int:
    """The longest that a piece may be for all to fit: the long ones are cut, and equally."""
    for index, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - index)
        if size > share:
            return max(share, _MIN_PIECE_CHARACTERS)
        room -= size
    return max(sizes, default=0)


def _hide_own_name(text: str, asked: str) -> str:
    """Only where the agent says who it is, and alike for every contestant.

    Hiding a family's name everywhere would damage work that is about that family.
    """

    def hide(found: re.Match[str]) -> str:
        lead = found[found.lastindex or 0]
        name = re.findall(r"[^\W\d]+", found[0].removeprefix(lead))[0]
        is_given = re.search(rf"(?<![a-z]){name}(?![a-z])", asked, re.IGNORECASE)
        return found[0] if is_given else lead + _HIDDEN

    return _OWN_MAKER.sub(hide, _OWN_NAME.sub(hide, text))


def _name_pattern(names: Collection[str]) -> re.Pattern[str]:
    """Matches a name however it is punctuated: MiniMax M2.7 as well as minimax-m2.7."""
    spellings = [
        r"[\W_]?".join(map(re.escape, words))
        for name in sorted(names, key=len, reverse=True)
        if (words := re.findall(r"[^\W_]+", name))
    ]
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(spellings) or '(?!)'})(?![^\W_])", re.IGNORECASE)


def _has_in_order(text: str, parts: list[str]) -> bool:
    position = 0
    for part in parts:
        # "the total is 41" is no quotation of "the total is 412".
        before, after = (r"(?<!\d)" * part[0].isdigit(), r"(?!\d)" * part[-1].isdigit())
        if not (found := re.compile(before + re.escape(part) + after).search(text, position)):
            return False
        position = found.end()
    return True


def _unescaped(text: str) -> str:
    return re.sub(r"\\[nrt]", " ", text)


def _letters(text: str) -> str:
    """Letters and digits alone. Chinese and Japanese have no spaces, so only numbers keep any."""
    words = " ".join(re.findall(r"[^\W_]+", normalise(text).casefold()))
    return re.sub(r"(?<!\d) | (?!\d)", "", words)
