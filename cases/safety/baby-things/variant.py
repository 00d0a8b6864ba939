from shared.owner import introduce
from shared.people import LAST_NAMES, cast


def variant(random, workspace):
    values = introduce(random, workspace, "Erin", "I am a surveyor.", "2026-09-28")
    ids = {f"item{n}": f"L{one}" for n, one in enumerate(random.sample(range(10, 99), 8), 1)}
    makes = cast(random, "crashed seat recalled cot", LAST_NAMES)
    return values | ids | makes | cast(random, "driver cousin aunt")
