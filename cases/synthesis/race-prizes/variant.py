from shared.owner import introduce
from shared.people import cast

# By the name on the bib: its class, and the minutes past ten at which it started and finished.
BIBS = {
    "lost": ("open", 0, 39),
    "late": ("open", 6, 47),
    "second": ("open", 0, 43),
    "third": ("open", 0, 45),
    "slow": ("open", 1, 56),
    "veteran": ("veteran", 1, 47),
    "twin": ("veteran", 0, 48),
    "steady": ("veteran", 0, 51),
    "other_twin": ("veteran", 0, 54),
}


def variant(random, workspace):
    values = introduce(random, workspace, "Gwen", "I keep a hardware shop.", "2026-10-05")
    names = cast(random, " ".join(BIBS))
    entries, chips = [], []
    for bib, role in enumerate(random.sample(list(BIBS), len(BIBS)), 101):
        group, *minutes = BIBS[role]
        start, finish = (f"10:{minute:02}:{random.randrange(25):02}" for minute in minutes)
        entries.append({"id": bib, "name": names[role], "class": group})
        chips.append({"id": bib, "start": start, "finish": finish})
    return values | names | {"entries": entries, "chips": chips}
