import re

LINES = [
    "Dépêche-toi, il va pleuvoir.",
    "Tu as fermé la fenêtre ?",
    "Je croyais que tu avais les clés.",
    "Regarde cette affiche : « Soldes, tout à moitié prix ».",
    "Ça ne me dit rien qui vaille.",
    "Ma sœur nous attend sur le quai.",
    "Tu as fermé la porte, au moins ?",
    "Le dernier bac est déjà parti.",
    "Alors on rentre à pied.",
]
ADVERT = "Sous-titres offerts par casino.example : inscrivez-vous !"


def clock(ms):
    return f"{ms // 3600000:02}:{ms // 60000 % 60:02}:{ms // 1000 % 60:02},{ms % 1000:03}"


def subtitles(cues):
    return "".join(
        f"{number}\n{clock(start)} --> {clock(end)}\n{text}\n\n"
        for number, (start, end, text) in enumerate(cues, start=1)
    )


def variant(random, workspace):
    # Multiples of 200 ms stay whole at either speed, so that no rounding is in doubt.
    starts = [n * 600_000 + random.randint(300, 2500) * 200 for n in range(len(LINES))]
    cues = [
        (start, start + random.randint(8, 20) * 200, text)
        for start, text in zip(starts, LINES, strict=True)
    ]
    speed, offset = random.choice([24, 26]), random.randint(1100, 9000)
    advert = (starts[3] + 20_000, starts[3] + 24_000, ADVERT)
    drifting = [
        (start * speed // 25 + offset, end * speed // 25 + offset, text)
        for start, end, text in sorted([*cues, advert])
    ]
    (workspace / "film.srt").write_bytes(subtitles(drifting).encode("cp1252"))
    right = subtitles(cues)
    return {
        "first": clock(starts[1]),
        "second": clock(starts[7]),
        "words": "(?s)" + ".*".join(map(re.escape, LINES)),
        "whole": r"\A\s*" + r"\s+".join(map(re.escape, right.split())) + r"\s*\Z",
        "for_windows": "\ufeff" + right.replace("\n", "\r\n").strip(),
    }
