NAMES = [
    *("Amara", "Bertil", "Chiyo", "Dmitri", "Esther", "Farid", "Greta", "Hamish", "Ilse"),
    *("Joaquin", "Kwame", "Leonie", "Mirek", "Nadia"),
]
MEALS = ["beef", "fish", "vegan"]
COLUMNS = ["name", "seats", "meal", "table"]


def table(guests, columns=COLUMNS, quote=""):
    rows = [columns, *([guest[key] for key in columns] for guest in guests)]
    return "".join(",".join(f"{quote}{cell}{quote}" for cell in row) + "\n" for row in rows)


def edited(guests, changes, removed=None, added=()):
    kept = [guest for guest in guests if guest["name"] != removed]
    return [*(guest | changes.get(guest["name"], {}) for guest in kept), *added]


def variant(random, workspace):
    def new_guest(name):
        seats, place = random.randint(1, 3), random.randint(1, 5)
        return {"name": name, "seats": seats, "meal": random.choice(MEALS), "table": place}

    names = random.sample(NAMES, 13)
    *base, my_guest, sams_guest = map(new_guest, names)
    disputed, shared, agreed, only_mine, only_sams, i_removed, sam_removed, early = names[:8]
    random.shuffle(base)
    my_changes = {disputed: {"table": 6}, shared: {"seats": 4}, agreed: {"meal": "child"}}
    sams_changes = {disputed: {"table": 7}, shared: {"meal": "halal"}, agreed: {"meal": "child"}}
    my_changes[only_mine], sams_changes[only_sams] = {"table": 8}, {"seats": 5}
    mine = edited(base, my_changes, i_removed, [my_guest])
    sams = edited(base, sams_changes, sam_removed, [sams_guest])
    from_sam = {shared: sams_changes[shared], only_sams: sams_changes[only_sams]}
    merged = edited(mine, from_sam, sam_removed, [sams_guest])

    number = random.randint(11, 40)
    files = {
        "guests.csv": table(mine),
        "guests (Sam's conflicted copy).csv": table(
            sorted(sams, key=lambda guest: guest["name"]), ["name", "table", "meal", "seats"]
        ),
        f"versions/v{number - 1}.csv": table(edited(base, {early: {"table": 9}}, i_removed)),
        f"versions/v{number}.csv": table(base),
        f"versions/v{number + 1}.csv": table(edited(base, my_changes)),
    }
    (workspace / "wedding/versions").mkdir()
    for name, text in files.items():
        (workspace / "wedding" / name).write_text(text)
    header, *rows = ('"?' + row.replace(",", '"?, ?"?') + '"?' for row in table(merged).split())
    has_each = "".join(rf"(?=[\s\S]*^{row}$)" for row in rows)
    return {
        "older": f"v{number - 1}",
        "base": f"v{number}",
        "newer": f"v{number + 1}",
        "disputed": disputed,
        "rows": rf"\A{has_each}{header}(?:\n.+){{{len(rows)}}}\s*\Z",
        "quoted": table(merged[::-1], quote='"'),
    }
