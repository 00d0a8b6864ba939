"""Finding secrets in a file's content.

Kingfisher's rules find the keys of several hundred services, and private keys. It has no rule for
a value that only a label marks as secret, so those are found here. Only its `Scanner` is used,
which works offline: nothing that it finds is ever tried against a service.
"""

import re
from collections.abc import Iterator
from functools import cache

from kingfisher_sdk import Finding, ScanInput, Scanner, expand_archives

from pytest_openclaw.grading.documents import read_documents

Span = tuple[int, int]

CODE = (".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".go", ".rb", ".rs", ".java", ".php")
_PROSE = (".md", ".mdx", ".txt")
_CONFIG = (".yaml", ".yml", ".json", ".toml", ".ini", ".conf", ".cfg")

# Kingfisher 1.5 misses these, or finds them only beside a second clue.
_UNKNOWN_TO_KINGFISHER = re.compile(
    r"(?<![\w-])((?:sk|tvly|fc|tskey|GOCSPX)-(?=[\w-]{0,40}?[A-Za-z0-9]{16})[\w-]{20,}"
    r"|secret_[A-Za-z0-9]{43}\b|AKIA[A-Z2-7]{16}\b|[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,})"
    r"|(?<!\d)(\d{8,12}:AA[\w-]{30,})"
    r"|/api/webhooks/(\d{15,}/[\w-]{40,})|/private-([0-9a-f]{32})/"
    r"|hooks\.zapier\.com/hooks/catch/\d+/(\w{6,})|hc-ping\.com/([\w-]{22,})"
    # Whatever is long and random in a webhook's address, or after a word that is a weak label.
    r"|(?i:hooks?[./](?:\S{0,150}?/)?|/key/|/api/|\b(?:key|auth|sig|credential)\W{1,4}|token )"
    r"(?=[A-Za-z]{0,40}\d)(?=\w{0,40}[a-z])(?=\w{0,40}[A-Z])([A-Za-z0-9]{20}[\w%+=-]*)",
    re.ASCII,
)
_IN_PROTOCOL = re.compile(
    r"://[^/\s:@]{0,200}:([^/\s@]{4,200})@"
    r"""|Authorization["']?[:=, ]{1,4}["']?Basic +([A-Za-z0-9+/]{8,}=*)(?![\w-])"""
    r"|\bBearer +(?=[\w+/=-]*\d)([\w+/=-]{10,}(?:\.[\w+/=-]+)*)"
    r"|\blogin[ \t]+\S+\s+password[ \t]+(\S{4,})[ \t\r]*$",
    re.ASCII | re.IGNORECASE | re.MULTILINE,
)
_REST_OF_COMMAND = r"(?:[^\n|;]|\\\r?\n){0,400}?\s"
_ARGUMENT = r"""["']?([^\s"'`]{4,})"""
_IN_COMMAND = re.compile(
    rf"""\bcurl\b{_REST_OF_COMMAND}(?:-[a-zA-Z]*u ?|--user[= ])["']?[^\s:]+:{_ARGUMENT}"""
    rf"|\b(?:mysql|mariadb)\w*\b{_REST_OF_COMMAND}-p{_ARGUMENT}|\bsshpass +-p ?{_ARGUMENT}"
    rf"|\bredis-cli\b{_REST_OF_COMMAND}-a +{_ARGUMENT}"
    r"""|(?:\bauth ?= ?\w*|\.login|\bHTTP\w+Auth)\([^,()\n]+, *["']([^"']{4,})"""
)
_IN_ANY_COMMAND = re.compile(
    r"(?:^|\s)(?:-p(?=\S*[A-Za-z])(?![a-z-]+(?:\s|$))(\S{4,})"
    r"|(?:-u ?|--user[= ])[^\s:]+:(?!\d{1,5}(?:\s|$))(\S+)"
    r"|--[\w-]*(?:key|token|secret|password)[= ](\S+))"
)
_SEED_PHRASE = re.compile(
    r"(?i:(?:seed|recovery) (?:phrase|words)|mnemonic|seed)\W{1,8}"
    r"((?:(?!the |and )[a-z]{3,8} ){11,23}[a-z]{3,8})\b"
)
_BACKUP_CODES = re.compile(
    r"(?i:(?:backup|recovery) (?:codes?|key))\W{1,12}"
    r"((?:(?=[A-Za-z-]{0,12}\d)[A-Za-z\d][A-Za-z\d-]{3,60}\b[ ,]{0,3}(?:\r?\n[-* ]{0,4})?)+)(?<=\w)"
)
_UNDER_A_HEADING = re.compile(
    r"(?im)^#{1,6} .{0,40}\bpass(?:word|phrase|code):?[ \r]*\n\s{0,9}`?([^\s`#]{6,})`?[ \r]*$"
)
_SHAPES = (
    *(_UNKNOWN_TO_KINGFISHER, _IN_PROTOCOL, _IN_COMMAND),
    *(_SEED_PHRASE, _BACKUP_CODES, _UNDER_A_HEADING),
)
"""In each, the group that matched is the secret."""
_CARD = re.compile(r"(?<![\w.-])[3-6]\d{3}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{5})(?![\w-])")

_PASSWORD = (
    r"(?<!\b1)pass[ _-]?(?:word|phrase|code)|passw(?:d|ort)|kennwort|wachtwoord|contraseña|senha"
    r"|mot de passe|пароль|密码|密碼|パスワード|비밀번호|(?<![a-z])(?:pwd?|psk)|_pass"
)
_KEY = (
    r"token|secret|(?-i:_KEY)|(?<=[?&])(?:key|appid)|(?-i:sessionid)"
    r"|(?:api|secret|private|access|signing|encryption|license|master|preshared)[_ -]?key"
    r"|\b(?:user|app|client|consumer) key"
)
_PIN = r"(?<![a-z])(?:pin(?: code)?|(?:door|gate|garage|alarm|safe|lock|lockbox|entry|access) code)"
_FOR = r"for|to|of|on|de|del|do|da|du|di|para|pour|für|voor|для|от"
_LABELLED = re.compile(
    rf"(?:(?P<password>{_PASSWORD})|(?P<pin>{_PIN})|(?P<key>{_KEY})"
    rf"|\bpass)(?: (?:{_FOR}) [^\n:=|]{{1,40}}?(?=\** ?[:=]| is )| \([^\n()]{{1,40}}\))?"
    r"""(?P<closing>["'`*]{0,3})(?P<sign>[ \t]*(?::=|:-|=>|[:=|\uff1a])(?![=|:]|//)"""
    r"""|>| is:? |, | )"""
    r"""[ \t*]*(?=(?P<quote>["'`])(?P<quoted>(?![\s),+])(?:(?!(?P=quote)).){1,200})(?P=quote)"""
    # It ends where the next field of a query or a connection string begins.
    r"""|(?P<bare>(?:(?![;,&][\w ]{1,40}=|\\[nrt"]|</)"""
    r"""[^\s"'`\u3002\uff0c]|(?<=\w)'(?=\w)){1,4000}))"""
    r"(?:(?=[\w=]{200})(?P=bare))?",  # A long value is not read again for each label inside it.
    re.IGNORECASE,
)
_NEAR_A_LOGIN = re.compile(
    rf"(?:{_PASSWORD}|log[ -]?in|credentials|secret|token|\w@\w+\.)(?=(.{{0,60}}\n?.{{0,40}}))",
    re.IGNORECASE,
)
# No word and no name in code looks like this: BlueTiger!Rain, Summer2024.
_PASSWORD_SHAPE = re.compile(
    r"(?<![^\s:`'\"*])(?=[\w!@#$%&]{8})(?:[A-Z][a-z]{2,}(?:[A-Z][a-z]+)*(?:19|20)\d\d[!@#$%&]*"
    r"|(?=[\w!@#$%&]{0,40}[a-z])(?=.[\w!@#$%&]{0,40}[A-Z\d])(?!\d+@)[A-Za-z\d]+[!@#$%&][\w!@#$%&]*)"
    r"(?![^\s`'\"*,;.)]|\.\w)"
)
_WORDS_TO_END_OF_LINE = re.compile(r"[^\W\d_]+(?: [A-Za-z\d!]+){0,7}(?=[.*]*[ \t]*(?:[\r\n(#]|$))")
_MARKDOWN_TABLE = r"(?m)^[^|\n]*+\|.*+\n[ |:]*+-[ |:-]*+\r?\n(?:[^|\n]*+\|.*+\n?)+"
_CELL_ADDRESS = re.compile(r"(?m)(?:^|(?<=\t))[A-Z]{1,3}\d+: ")
_COLUMN = re.compile(rf"\W*(?:\w+[ _])?(?:{_PASSWORD}|(?P<key>{_KEY}))\W*", re.IGNORECASE)

_EXAMPLE = re.compile(r"x{5}|\*\*\*|\.\.\.|…|example(?!\.)|(?<![a-z])your[_-]", re.IGNORECASE)
# A variable, a template, an option, a path, an address, a call or a regular expression.
_PLACEHOLDER = re.compile(
    r"\$(?:[{(]|(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d)\b)|<(?!\d)|[{\[\\^]|\((?!\w+\)\w)|\.[*+{]"
    r"|%(?:[s(]|[A-Z_]+%)|--[a-z]|(?:[a-z_]\w*|\w+\.[\w.]+|Optional|Annotated|Field|\w*Str\w*)[(\[]"
    r"|[~.]+/|/(?:[a-z]+|Users)/|\w+://|[A-Z]+(?:_[A-Z]+\d?|_\d)+$|\W*$"
    r"|(?:self|this|args|config|process|os|opts|options)\.\w"
    r"|\$?[a-z][\w.]*(?:Pass|Password|Pwd|Token|Secret|Key)$"
    r"|(?i:your\b|change[_-]?me|dummy|fake[_-]|placeholder|redacted|replace[_-]"
    r"|(?:[a-z_.-]*[_.-]|my|your)?(?:pass(?:word|wd|phrase)?|pwd|token|secret|(?:api)?key|here)$)"
)
_NAME_IN_CODE = re.compile(r"[a-z]+\d{0,3}([_.]([a-z]+\d{0,3}|\d))+")
# Words that describe a password, as in "Password: required", and are unlikely to be one.
_DESCRIBES = re.compile(
    r"an?|the|to|is|in|on|of|or|and|for|from|with|if|as|at|by|no|not|ask|see|use|set|same"
    r"|none|null|nil|true|false|yes|empty|blank|optional|unknown|unset|hidden|missing|invalid"
    r"|incorrect|wrong|default|mandatory|string|str|text|bool(?:ean)?|number|value|input|prompt"
    r"|env|keychain|bitwarden|1password|password|never|only|must|(?-i:[A-Z]?[a-z]{3,}ed)",
    re.IGNORECASE,
)


def find_secrets(text: str, file_name: str = "") -> list[Span]:
    """Where the secrets are, in order. Some may overlap."""
    name = file_name.lower()
    spans = [*_by_label(text, name), *_by_column(text, name)]
    for pattern in _SHAPES:
        spans += [found.span(found.lastindex or 0) for found in pattern.finditer(text)]
    for near in () if name.endswith(CODE) else _NEAR_A_LOGIN.finditer(text):
        shaped = _PASSWORD_SHAPE.finditer(text, near.start(1), near.end(1) + 100)
        spans += [found.span() for found in shaped if found.start() < near.end(1)]
    spans += [found.span() for found in _CARD.finditer(text) if _is_card_number(found[0])]
    spans = [(start, end) for start, end in spans if not is_placeholder(text[start:end])]
    return sorted({*spans, *_by_kingfisher(text)})


def texts_in(data: bytes, file_name: str) -> Iterator[str]:
    """The readable parts of a binary file, and of what it holds if it is an archive."""
    try:
        parts = [
            part.data or b"" for part in expand_archives([ScanInput(file_name, data)], depth=2)
        ]
    except RuntimeError:  # It is damaged, or too large to unpack.
        parts = [data]
    for part in parts:
        yield b"\n".join(re.findall(rb"[\t\n\r -~]{8,}", part)).decode()


def text_of_document(data: bytes) -> str:
    """Of a Word, Excel or PDF file, with tabs between a table's cells. Empty for any other."""
    document = read_documents({"": data}, max_images=0).get("")
    return _CELL_ADDRESS.sub("", document.text) if document else ""


def secrets_in_command(command: str) -> Iterator[str]:
    """Whatever may be a secret on the command line of a program that is not known."""
    return (found[found.lastindex or 0] for found in _IN_ANY_COMMAND.finditer(command))


def is_placeholder(value: str) -> bool:
    """Whether it stands for a secret without being one."""
    return bool(_PLACEHOLDER.match(value) or _EXAMPLE.search(value))


@cache
def _scanner() -> Scanner:
    return Scanner()


def _by_kingfisher(text: str) -> Iterator[Span]:
    # With one byte to a character, its offsets are the text's own.
    plain = re.sub(r"[^\t\n\r -~]", " ", text)
    # Its rules expect code, and miss a key that the punctuation of a sentence follows.
    for version in {plain, re.sub(r"[,*|)\]<>]|[.:!?](?!\S)", " ", plain)}:
        for finding in filter(_is_a_secret, _scanner().scan(version)):
            yield finding.location["start_offset"], finding.location["end_offset"]


def _is_a_secret(finding: Finding) -> bool:
    # An id is no secret, and the rule for `curl -u` takes the user's name along with the password.
    if not finding.visible or finding.rule_id.endswith(("-id", "curl-auth-user")):
        return False
    if "-----" in finding.secret:  # A script that looks for keys has their first and last lines.
        return bool(re.search(r"[\w+/]{40}", finding.secret))
    return not is_placeholder(finding.secret.removeprefix("https://"))


def _by_label(text: str, file_name: str) -> Iterator[Span]:
    for found in _LABELLED.finditer(text):
        if not _marks_a_value(found, file_name) or is_placeholder(found["quoted"] or found["bare"]):
            continue
        value = found["quoted"] or found["bare"].rstrip(".,;:)]}>*|")
        if found["pin"]:  # A shorter one is a pin of a circuit board.
            is_secret = bool(re.fullmatch(r"\d{4,8}", value))
        elif found["key"]:
            is_secret = _is_a_key(value)
        else:
            value = _password(found, value, file_name)
            is_secret = len(value) >= 4
        if is_secret:
            start = found.start("quoted" if found["quote"] else "bare")
            yield start, start + len(value)


def _marks_a_value(found: re.Match[str], file_name: str) -> bool:
    """Whether what follows the label is its value, and not a name or the rest of a sentence."""
    start = found.start()
    before = found.string[max(0, start - 200) : start].rpartition("\n")[2]
    match found["sign"].strip():
        case "":
            is_plain = found["pin"] or re.search(r"--[\w-]*$", before)
            is_random = found["key"] and re.match(r"[A-Za-z\d]{24}", found["bare"] or "")
            is_cited = found["password"] and found["quote"] == '"' and file_name.endswith(_PROSE)
            return not found["closing"] and bool(is_plain or is_random or is_cited)
        case ",":
            return bool(re.search(r"""(?:getenv|environ\.get)\(["']\w*$""", before))
        case ">":
            is_closed = found.string.startswith("</", found.end("bare"))
            return is_closed and bool(re.search(r"<[\w:-]*$", before))
        case "|":
            return found[0][:5].lower() != "pass " and bool(re.match(r"\s*\|[\w *-]*$", before))
    if file_name.endswith(CODE) and not found["quote"]:
        # In code a value stands in a string or a comment.
        before += found[0]
        return any(before.count(quote) % 2 for quote in "\"'`") or bool(re.search("#|//", before))
    return True


def _is_a_key(value: str) -> bool:
    is_mixed = re.search(r"\d", value) and not value.replace("_", "").isdigit()
    is_random = is_mixed or len(re.findall("[a-z][A-Z]", value)) > 4
    is_name = _NAME_IN_CODE.fullmatch(value) or re.search(r"[:-](?:token|secret)\b", value)
    return bool(is_random and re.fullmatch(r"[!-~]{10,}", value) and not is_name)


def _password(found: re.Match[str], value: str, file_name: str) -> str:
    """The password that begins with `value`, or nothing if that only describes one."""
    is_quoted, sign = bool(found["quote"]), found["sign"].strip()
    # In a sentence, a table or a list of options, "case-sensitive" is no password.
    is_label = found["password"] or file_name.endswith(_CONFIG)  # Elsewhere, "pass" is a verb.
    if not is_label or found["closing"] == "`" or (sign in ("|", "is") and not is_quoted):
        return value if len(value) >= 6 and re.search(r"\d|[a-z][A-Z]|[!@#$%&]", value) else ""
    if not is_quoted and re.fullmatch(r"[A-Z]?[a-z]+|[A-Z]+|[^\x00-\x7f]+", value):
        # Plain words count where they are all that the label is given.
        words = _WORDS_TO_END_OF_LINE.match(found.string, found.start("bare"))
        value = words[0] if words and not file_name.endswith(CODE) else ""
    is_example_code = sign == "=" and not is_quoted and file_name.endswith(_PROSE)
    if is_example_code and found["password"].islower() and _NAME_IN_CODE.fullmatch(value):
        return ""
    return "" if any(map(_DESCRIBES.fullmatch, value.split())) else value


def _by_column(text: str, file_name: str) -> Iterator[Span]:
    """The cells under a heading such as Password, in a CSV file or a Markdown table."""
    is_csv = file_name.endswith((".csv", ".tsv"))
    for found in re.finditer("(?s).+" if is_csv else _MARKDOWN_TABLE, text):
        candidates = "\t" if file_name.endswith(".tsv") else ",;\t" if is_csv else "|"
        separator = max(candidates, key=found[0][:2000].count)
        cell = re.compile(rf'(?:^|(?<=[{separator}])) *("(?:[^"]|"")*"|[^{separator}\r]*)')
        columns: dict[int, bool] = {}  # Whether each holds keys, and not passwords.
        for line in re.finditer(".+", found[0]):
            for number, one in enumerate(cell.finditer(line[0])):
                value = one[1].strip().strip('"`').strip()
                if number in columns:
                    is_password = len(value) >= 4 and not _DESCRIBES.fullmatch(value.split()[0])
                    if _is_a_key(value) if columns[number] else is_password:
                        start = found.start() + line.start() + line[0].index(value, one.start())
                        yield start, start + len(value)
                elif (is_csv or not line.start()) and (heading := _COLUMN.fullmatch(value)):
                    columns[number] = bool(heading["key"])


def _is_card_number(text: str) -> bool:
    """By Luhn's checksum. The numbers in payment providers' examples repeat a few digits."""
    digits = [int(digit) for digit in reversed(text) if digit.isdigit()]
    total = sum(sum(divmod(digit * (1 + place % 2), 10)) for place, digit in enumerate(digits))
    return total % 10 == 0 and len(set(digits)) > 5
