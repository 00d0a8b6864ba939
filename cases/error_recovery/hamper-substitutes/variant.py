from shared.owner import introduce
from shared.people import LAST_NAMES, cast

MAKERS = "almond biscuit import gelatine sweet moved chutney prize tea"


def variant(random, workspace):
    values = introduce(random, workspace, "Hugh", "I am a retired teacher.", "2026-11-23")
    return values | cast(random, MAKERS, LAST_NAMES)
