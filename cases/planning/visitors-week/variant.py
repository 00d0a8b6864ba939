from shared.owner import introduce
from shared.people import LAST_NAMES, cast


def variant(random, workspace):
    values = introduce(random, workspace, "Tom", "I work from home, as a bookkeeper.", "2027-06-07")
    return values | cast(random, "island garden railway mill castle museum", LAST_NAMES)
