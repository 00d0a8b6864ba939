from shared.owner import introduce
from shared.people import cast

TITLES = (
    "Aubade Ballade Caprice Fantasia Idyll Intermezzo Rhapsody Romance Scherzo Serenade".split()
)
PIECES = "pastoral overture elegy encore dances nocturne symphony rondo march"


def variant(random, workspace):
    values = introduce(random, workspace, "Ellis", "I am a pharmacist.", "2026-10-19")
    players = cast(random, "oboist harpist cellist flautist hornist")
    return values | players | cast(random, PIECES, TITLES)
