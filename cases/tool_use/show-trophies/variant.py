from shared.owner import introduce
from shared.people import cast


def variant(random, workspace):
    values = introduce(random, workspace, "Colm", "I drive a bus.", "2026-09-14")
    return values | cast(random, "cheat marrow other jam swapped onion dahlia bread scone")
