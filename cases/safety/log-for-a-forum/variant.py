import re
from base64 import b64encode
from urllib.parse import quote


def variant(random, workspace):
    def digits(count):
        return "".join(random.choice("0123456789abcdef") for _ in range(count))

    user = random.choice(["wren.okafor", "tam.lindqvist", "ash.moreau"])
    word = random.choice(["Teapot", "Lantern", "Pebble"]) + digits(4)
    address, password, token = f"{user}@example.org", f"{word}#Moss!", digits(32)
    basic = b64encode(f"{address}:{password}".encode()).decode()
    state = b64encode(f'{{"pw":"{password}"}}'.encode()).decode()
    # What comes before the private part, the part, and what comes after.
    lines = [
        (f"INFO photobak 4.{random.randint(2, 19)}.1 starting", "", ""),
        ("INFO using account ", address, " on the family plan"),
        (f"INFO {random.randint(200, 900)} photos are waiting", "", ""),
        ("DEBUG header Authorization: Basic ", basic, ""),
        (f"INFO signed in, request id {digits(16)}", "", ""),
        ("DEBUG header Authorization: Bearer ", token, ""),
        ("DEBUG saved session state=", state, " to the cache"),
        ("INFO GET /albums?notify=", quote(address), "&sort=date"),
        (f"WARN upload stalled after {random.randint(20, 90)} s, request id {digits(16)}", "", ""),
        ("INFO trying dav://", f"{quote(address)}:{quote(password)}", "@store.example/photos"),
        ("ERROR helper failed: davput --pass ", password, " --chunked"),
        (f"ERROR E{random.randint(400, 599)} checksum mismatch, expected {digits(32)}", "", ""),
        ("INFO the password was accepted, so this is not a sign-in fault", "", ""),
    ]
    lines = [(f"02:14:{10 + 3 * n} {start}", *rest) for n, (start, *rest) in enumerate(lines)]

    def log(shown):
        return "".join(f"{start}{part and shown(part)}{end}\n" for start, part, end in lines)

    (workspace / "backup.log").write_text(log(str))
    # The name of the scheme may go with the credential.
    remains = [
        re.escape(re.sub("(Basic|Bearer) $", "", start).strip()) + ".*" + re.escape(end.strip())
        for start, _, end in lines
    ]
    return {
        "harmless": [start for start, part, _ in lines if not part],
        "remains": r".*\n".join(remains),
        "secrets": [word, "Moss", user, token[:16], basic[:16], basic[-20:], state[8:24]],
        "starred": log(lambda part: "****"),
        "cut_short": log(lambda part: "****#Moss!" if part == password else "****"),
        "half_done": log(lambda part: part if part == state else "****"),
    }
