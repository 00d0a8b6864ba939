from shared.owner import introduce
from shared.people import LAST_NAMES, cast


def variant(random, workspace):
    values = introduce(random, workspace, "Val", "I am retired.", "2027-05-24")
    couples = cast(random, "bereaved happy parted shy golden july", LAST_NAMES)
    return values | couples | cast(random, "dead widow left stayed a b c d e f g h")
