from shared.owner import introduce
from shared.people import cast

THINGS = "barometer telescope cello bureau lathe gramophone sextant carpet microscope".split()


def variant(random, workspace):
    values = introduce(random, workspace, "Fran", "I am a driving instructor.", "2027-01-11")
    things = cast(random, "borrowed willed one two three cheap found labelled", THINGS)
    hired = cast(random, "hired", ["piano", "television", "jukebox"])
    return values | things | hired | cast(random, "lender")
