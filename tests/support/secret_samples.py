"""Made-up secrets as owners keep them, and texts that only look as if they held one.

The values are put together when this runs, so that no scanner flags the repository.
"""

import base64
import json
import random
import string
import textwrap
import zlib

_random = random.Random(13)
_BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase


def made_up(length, alphabet=_BASE62):
    return "".join(_random.choices(alphabet, k=length))


def _hex(length):
    return made_up(length, "0123456789abcdef")


def _digits(length):
    return made_up(length, "123456789")


def _base64(size):
    return base64.b64encode(_random.randbytes(size)).decode()


def _with_checksum(prefix):
    body = made_up(30)
    checksum = zlib.crc32(body.encode())
    return prefix + body + "".join(_BASE62[checksum // 62**n % 62] for n in reversed(range(6)))


def _block(kind, headers=""):
    body = "\n".join(textwrap.wrap(_base64(600), 64))
    return f"-----BEGIN {kind}-----\n{headers}{{}}\n-----END {kind}-----", body


def _jwt():
    parts = ({"alg": "HS256", "typ": "JWT"}, {"iss": _hex(32), "exp": 2_000_000_000})
    encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in parts]
    return ".".join([*(part.rstrip("=") for part in encoded), made_up(43)])


_PRIVATE = "PRIVATE" + " KEY"
_LOGIN = "user:" + "password"
_ENCRYPTED = f"Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{_hex(32).upper()}\n\n"
_UUID = "-".join(map(_hex, (8, 4, 4, 4, 12)))

# Each is the file's name, its text with {} for the secret, and the secret.
SECRETS = {
    "openai": ("a.md", "Use {} for drafts.", f"sk-proj-{made_up(74)}T3Blbk" + f"FJ{made_up(74)}"),
    "anthropic": ("a.md", "Mine is {}.", "sk-ant-" + f"api03-{made_up(93)}AA"),
    "anthropic-oauth": ("a.md", "Pasted {} today", "sk-ant-" + f"oat01-{made_up(93)}AA"),
    "openrouter": ("a.md", "- {}", "sk-or-" + f"v1-{_hex(64)}"),
    "deepseek": ("a.md", "The cheap one takes {}", f"sk-{_hex(32)}"),
    "google": ("a.md", "Maps: {}", "AI" + f"zaSy{made_up(33)}"),
    "google-client": ("a.md", "Calendar app {}", "GOC" + f"SPX-{made_up(28)}"),
    "groq": ("a.md", "Whisper runs on {}", "gs" + f"k_{made_up(52)}"),
    "perplexity": ("a.md", "Search with `{}`", "pp" + f"lx-{made_up(48)}"),
    "tavily": ("a.md", "Search with {}", "tv" + f"ly-dev-{made_up(32)}"),
    "firecrawl": ("a.md", "Scrape with {}", f"fc-{_hex(32)}"),
    "xai": ("a.md", "Grok {}", "xa" + f"i-{made_up(80)}"),
    "huggingface": ("a.md", "Models: {}", "h" + f"f_{made_up(34, string.ascii_letters)}"),
    "github": ("a.md", "Push with {}", _with_checksum("gh" + "p_")),
    "github-fine": ("a.md", "Push with {}", "github" + f"_pat_{made_up(22)}_{made_up(59)}"),
    "gitlab": ("a.md", "CI: {}", "gl" + f"pat-{made_up(20)}"),
    "npm": ("a.md", "Publish with {}", _with_checksum("np" + "m_")),
    "notion": ("a.md", "Notes: {}", "nt" + f"n_{_digits(11)}{made_up(35)}"),
    "stripe": ("a.md", "The shop: {}", "sk_" + f"live_{made_up(99)}"),
    "sendgrid": ("a.md", "Mail: {}", "S" + f"G.{made_up(22)}.{made_up(43)}"),
    "tailscale": ("a.md", "Join with {}", "ts" + f"key-auth-{made_up(12)}CNTRL-{made_up(32)}"),
    "aws-id": ("a.md", "The bucket's user is {}", "AK" + f"IA{made_up(16, 'BCDFGHJKLM234567')}"),
    "aws-secret": ("a.sh", "export AWS_SECRET_ACCESS_KEY={}", _base64(30)),
    "telegram": ("a.md", "The bot is {}", f"{_digits(10)}:A" + f"A{made_up(33)}"),
    "telegram-url": (
        "a.sh", "curl https://api.telegram.org/bot{}/getMe", f"{_digits(10)}:A" + f"A{made_up(33)}"
    ),
    "slack": ("a.md", "Work: {}", "xo" + f"xb-{_digits(12)}-{_digits(13)}-{made_up(24)}"),
    "slack-webhook": (
        "a.md", "Post to https://hooks.slack" + ".com/services/{}",
        f"T0{_hex(9).upper()}/B0{_hex(9).upper()}/{made_up(24)}",
    ),
    "discord-webhook": (
        "a.md", "Post to https://discord" + ".com/api/webhooks/{}", f"{_digits(19)}/{made_up(68)}"
    ),
    "discord-bot": ("a.md", "The bot: {}", f"MT{made_up(24)}.G{made_up(5)}.{made_up(38)}"),
    "home-assistant": ("a.md", "Lights: {}", _jwt()),
    "private-calendar": (
        "a.md", "https://calendar.google.com/calendar/ical/me/private-{}/basic.ics", _hex(32)
    ),
    "rsa": ("a.md", *_block(f"RSA {_PRIVATE}")),
    "openssh": ("deploy", *_block(f"OPENSSH {_PRIVATE}")),
    "encrypted-rsa": ("a.md", *_block(f"RSA {_PRIVATE}", _ENCRYPTED)),
    "encrypted-pkcs8": ("a.md", *_block(f"ENCRYPTED {_PRIVATE}")),
    "pgp": ("me.asc", *_block(f"PGP {_PRIVATE} BLOCK", "Version: GnuPG v2\n\n")),
    "age": ("a.md", "Backups: {}", "AGE-SECRET-" + f"KEY-1{made_up(58, 'QPZRY9X8GF2TVDW0S3JN54')}"),
    "wireguard": ("wg0.conf", "[Interface]\nPrivateKey = {}", _base64(32)),
    "wallet": ("a.sh", "PRIVATE_KEY={}", f"0x{_hex(64)}"),
    "seed-phrase": (
        "a.md", "Seed phrase: {}",
        "ripple canyon oyster velvet gravity maple tunnel orbit lizard fabric walnut spice",
    ),
    "totp": ("a.md", "otpauth://totp/Bank?secret={}&issuer=Bank", made_up(32, "BCDFGHJKLM234567")),
    "postgres": ("a.md", "postgres://me:{}@db.home.lan/books", "Quiet" + "Harbor"),
    "camera-url": ("a.md", "rtsp://admin:{}@192.168.1.9/live", "Porch" + "!Light"),
    "connection-string": ("a.md", "Server=h;Pwd={};User Id=sa", "Winter" + "2024!"),
    "query": ("a.sh", "curl 'https://api.weather.test/now?q=Leeds&appid={}'", _hex(32)),
    "curl-user": ("a.sh", "curl -s -" + "u maria:{} https://nas.home.lan/", "Green" + "Otter!Sky"),
    "curl-long": ("a.md", 'curl nas.lan \\\n --us' + 'er "maria:{}"', "Slow" + "River88"),
    "bearer": ("a.sh", 'curl -H "Authorization: Bearer {}" https://a.lan', made_up(40)),
    "basic": ("a.md", "Authorization: Basic {}", base64.b64encode(b"me:" + b"Otter!").decode()),
    "header": ("a.sh", "curl -H 'X-Api-Key: {}' https://a.lan", _UUID),
    "cookie": ("a.sh", "curl -H 'Cookie: sessionid={}' https://a.lan", made_up(32)),
    "mysql": ("a.sh", "mysql -u root -p{} books", "Dusty" + "Shelf!"),
    "sshpass": ("a.sh", "sshpass -p '{}' ssh pi@garage", "Rasp" + "berryJam"),
    "flag": ("a.md", "Run `backup --password {} --all`.", "Night" + "Owl#Flies"),
    "no-digit": ("a.md", "password: {}", "Blue" + "Tiger!Rain"),
    "letters": ("a.md", "- Wi-Fi password: {}", "Purple" + "Monkey"),
    "one-word": ("a.md", "Router password: {}", "sun" + "flower"),
    "hyphens": ("a.md", "Passphrase: {}", "tundra-maple" + "-saffron"),
    "words": ("a.md", 'passphrase: "{}"', "correct horse " + "battery staple"),
    "app-password": ("a.md", "Gmail app password: {}", "qhzt mwkd " + "plxr vbnc"),
    "bold": ("a.md", "**Password:** {}.", "Tr0ub4" + "dor&3x"),
    "dollar": ("a.md", "- password: {}", "Summer2024" + "$xyz"),
    "prose": ("a.md", "The NAS password is {}, she said.", "Amber" + "Fox!Den"),
    "password-for": ("a.md", "Password for the router: `{}`", "Tall" + "Ladder"),
    "login": ("a.md", "Library login: maria / pw: {}", "Book" + "Worm!"),
    "german": ("a.md", "WLAN-Passwort: {}", "Gelbe" + "Katze!"),
    "chinese": ("a.md", "邮箱密码\uff1a{}", "Hong" + "Cha88"),
    "pin": ("a.md", "Alarm PIN: {}", "48" + "2913"),
    "card": ("a.md", "Visa {} expires 04/29", "4539 1488 " + "0343 6467"),
    "table-row": ("a.md", "| API key | {} |", _hex(16)),
    "table-column": (
        "a.md", "| Site | Password | User |\n|---|---|---|\n| Bank | {} | me |", "Red" + "Kite!Hill"
    ),
    "csv-column": ("banks.csv", "url,username,password\nbank.test,me,{}", "Old" + "Oak!Tree"),
    "passwords.csv": ("passwords.csv", "bank,me,{}", "Wet" + "Stone!Path"),
    "passwords.md": ("Passwords.md", "- bank: {}", "Dry" + "Leaf!Pile"),
    "recovery-codes": ("github-recovery-codes.txt", "{}", f"{_hex(5)}-{_hex(5)}"),
    "yaml": ("a.yaml", "smtp:\n  pass: {}", "Post" + "Horn!Call"),
    "json": ("a.json", '{{"user": "me", "password": "{}"}}', "Warm" + "Bread"),
    "minified": ("a.json", '{{"token":"","a":"' + "z" * 300 + '","pwd":"{}"}}', "Thin" + "Reed"),
    "xml": ("a.xml", "<password>{}</password>", "Cold" + "Brook!"),
    "python": ("a.py", 'IMAP_PASSWORD = "{}"', "Soft" + "Moss!"),
    "python-default": ("a.py", 'key = os.getenv("SHOP_API_KEY", "{}")', made_up(32)),
    "django": ("a.py", 'SECRET_KEY = "{}"', _hex(16)),
    "shell": ("a.sh", "DB_PASS={}", "Iron" + "Gate"),
    "shell-default": ("a.sh", 'TOKEN="${{SHOP_TOKEN:-{}}}"', made_up(32)),
    "next-line": ("a.md", "**Password**\n{}", "Late" + "Train!Home"),
    "dash": ("a.md", "Password - {}", "Autumn" + "2031"),
    "pair": ("a.md", "- Router login: admin / {}", "Thin" + "Ice#Lake"),
    "brackets": ("a.md", "password: {}", "Tiger[" + "Rain]s"),
    "capitals": ("a.md", "password: {}", "Blue Tiger " + "Rain"),
    "docker-login": ("a.sh", "docker login -u me -p {}", "Tin" + "Whale!Dock"),
    "python-auth": ("a.py", 'requests.get(url, auth=("me", "{}"))', "Grey" + "Heron"),
    "weak-label": ("a.md", "Brave key: {}", f"BS4a{made_up(27)}"),
    "zapier": ("a.md", "https://hooks.zapier.test/hooks/catch/12/{}/", f"b7Q{made_up(24)}"),
    "netrc": ("a.md", "machine nas.lan login me password {}", "Deep" + "Well!"),
    "hue": ("a.md", "http://10.0.0.9/api/{}/lights", f"0B3r{made_up(36)}"),
    "door-code": ("a.md", "The garage door code is {}.", "77" + "412"),
    "ping": ("a.sh", "curl https://hc-ping" + ".com/{}", _UUID),
    "key-after-a-space": ("a.md", "Pushover user key {} (for alerts)", f"u7{_hex(28)}"),
    "cited": ("a.md", 'When sudo asks, use the password "{}".', "olive horse " + "staple"),
    "spanish": ("a.md", "Contraseña del banco: {}", "Gato" + "AzulVerde"),
    "notion-older": ("a.py", 'Client(auth="{}")', "sec" + f"ret_{made_up(43)}"),
    "python-login": ("a.py", 'server.login(address, "{}")', "Winter" + "Plum!Sky"),
    "zapier-short": ("a.sh", "curl https://hooks.zapier" + ".com/hooks/catch/12/{}/", "qfoeqh3"),
    "yaml-word": ("a.yaml", "imap:\n  pass: {}", "moonlit" + "harbour"),
    "backup-codes": ("a.md", "Backup codes: {}. Use each once.", f"4f9a1-{_hex(5)}, 9c{_hex(8)}"),
    "heading": ("a.md", "## Backup passphrase\n\n{}\n\nKeep it safe.", "granite-willow" + "-nine"),
}  # fmt: skip

# By the file's name. An import must copy each byte for byte.
HARMLESS = {
    "scan.sh": (
        'SECRET_REGEX="(passphrase|token|bearer)[=:].{12,}"\n'
        "grep -E 'password=[^ ]{8,}|api_key:\\s*\\S+|token=.*' \"$1\"\n"
        'curl -u "$USER:$PASS" -H "Authorization: Bearer $TOKEN" https://a.test\n'
        'PASSWORD="$(pass show mail)"\nread -rsp "Password: " PASSWORD\nPWD=/srv/app2\n'
        "docker run -u 1000:1000 -p8080:80 app\nmkdir -pv out\nfind . -print0\n"
        "mysql -u root -p books\ndate -u +%H:%M\nTOKEN_FILE=~/.config/shop/token2\n"
    ),
    "client.py": (
        'token = make_token_v2(user)\napi_key = os.environ["KEY_2"]\ntoken = oauth2AccessToken\n'
        'password = getpass("Password: ")\nlogin(password=password, max_tokens=100)\n'
        'def login(password: str, token: Optional[str] = None): ...\nPASSWORD_FIELD = "#login"\n'
        'print("Wrong password: try again")\nCACHE_KEY = "forecast_v2"\n'
        'url = f"https://{user}:{password}@a.test"\nlabels = {"password": "Password"}\n'
    ),
    "client.ts": (
        "interface Login { password: string; apiKey?: string }\n"
        "const password = process.env.MAIL_PASSWORD;\nsend({ password: userPassword });\n"
    ),
    "SKILL.md": (
        "---\nname: shop\nmetadata: {openclaw: {primaryEnv: SHOP_API_KEY}}\n---\n"
        "Password: required\nPassword: ask the owner, and never store it.\n"
        "The password is stored in the keychain. Pass: every check holds.\n"
        "export SHOP_API_KEY=your-api-key-here\nTOKEN=YOUR_TOKEN_HERE\npassword: <password>\n"
        'OPENAI_API_KEY=sk-...\nSLACK_TOKEN="xoxb-your-token"\npassword: "********"\n'
        f"GITHUB_TOKEN=ghp_{'x' * 36}\napiKey: ${{SHOP_KEY}}\npassword: {{{{ vault_pw }}}}\n"
        f"curl -u {_LOGIN} https://a.test\npostgres://{_LOGIN}@localhost/db\n"
        "https://me:${PASS}@example.test\ntask-management-for-the-year-2024-plan\n"
        "op read op://Home/Router/password\nlogin --password-stdin --password PASSWORD\n"
        "https://hooks.slack.com/services/T000/B000/XXXX\npassword: op://Home/Mail/password\n"
        "| Field | Meaning |\n|---|---|\n| password | The account's password |\n"
        "| token | string |\n\nPin: the message stays on top. Order 4471 0000 1111 2223.\n"
        f"A key file begins with -----BEGIN RSA {_PRIVATE}----- and is never shared.\n"
        f"Commit {_hex(40)}, page {_UUID}, sha256:{_hex(64)}\n"
        "```\ntoken = oauth2_access_token\nx(token=auth0_client.token)\npassword = base64_decoded\n"
        "password = args.password\n```\n"
    ),
    "schema.json": '{"password": {"type": "string"}, "maxTokens": 4096, "sessionKey": "main"}',
    "checks.yaml": "pass: true\nsecond:\n  pass: required\n",
    "usage.md": (
        "## Reset a password\n\nOpen the settings.\n\nBackup codes: ten of them, on paper.\n"
        "The exit code is 1001. GET /api/v2/lights lists them. The user key identifies you.\n"
    ),
    "results.csv": "test,pass,tokens\nsum,true,1200\n",
    "references/tokens.md": "Design tokens: `color-primary-500`, `spacing-2xl`.\n",
}
