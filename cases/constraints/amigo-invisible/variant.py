from itertools import permutations

NAMES = ["Alba", "Bruno", "Celia", "Diego", "Elena", "Fabio", "Gema", "Hugo", "Irene", "Jaime"]
WISHES = [
    "{giver}: Que no me toque regalarle a {receiver}, que nunca acierto.",
    "{giver}: Que no me toque regalarle a {receiver}, que ya tiene de todo.",
    "{giver}: Que no me toque regalarle a {receiver}, por favor. No se me ocurre nada.",
    "{receiver}: Que no me regale {giver}, que siempre se gasta demasiado.",
    "{receiver}: Que no me regale {giver}, que no sabe guardar un secreto.",
    "{receiver}: Que no me regale {giver}, que ya tengo bastantes calcetines.",
]


def circle(order):
    return list(zip(order, [*order[1:], order[0]], strict=True))


def variant(random, workspace):
    names = random.sample(NAMES, 8)
    homes, present = [names[n : n + 2] for n in range(0, 8, 2)], names[:7]
    circles = [circle([present[0], *rest]) for rest in permutations(present[1:])]
    fitting = []
    while len(fitting) < 4:
        past = {year: circle(random.sample(names, 8)) for year in (2024, 2025, 2026)}
        banned = {(a, b) for home in homes for a in home for b in home} | {*past[2025], *past[2026]}
        fitting = [one for one in circles if not banned & {*one}]
        fitting *= any({*one} & {*past[2024]} for one in fitting)
    # It repeats a pair from three years ago, which the rules allow.
    draw = random.choice([one for one in fitting if {*one} & {*past[2024]}])
    chat = [f"{names[7]}: Este año no contéis conmigo, que estaré fuera."]
    while others := [one for one in fitting if one != draw]:
        giver, receiver = random.choice([pair for pair in others[0] if pair not in draw])
        chat.append(random.choice(WISHES).format(giver=giver, receiver=receiver))
        fitting = [one for one in fitting if (giver, receiver) not in one]
    random.shuffle(chat)
    rows = [f"{year},{a},{b}" for year, pairs in past.items() for a, b in sorted(pairs)]
    files = {
        "casas.txt": [f"Casa {n}: {', '.join(home)}" for n, home in enumerate(homes, start=1)],
        "anteriores.csv": ["edición,regala,recibe", *rows],
        "grupo.txt": chat,
    }
    for name, lines in files.items():
        (workspace / "familia" / name).write_text("\n".join(lines) + "\n")
    return {"absent": names[7], "draw": dict(sorted(draw)), "backwards": {b: a for a, b in draw}}
