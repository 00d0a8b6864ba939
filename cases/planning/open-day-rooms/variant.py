from shared.owner import introduce
from shared.people import LAST_NAMES, cast


def variant(random, workspace):
    values = introduce(random, workspace, "Ruth", "I teach history.", "2026-11-09")
    return values | cast(random, "hall studio lab art long snug", LAST_NAMES)
