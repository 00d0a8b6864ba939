from shared.owner import introduce
from shared.people import cast

WORDS = {2: "two", 3: "three", 4: "four"}


def variant(random, workspace):
    values = introduce(random, workspace, "Imran", "I drive a delivery van.", "2026-11-02")
    extra, away = random.sample(list(WORDS), 2)
    return (
        values
        | cast(random, "gap saturday ten twenty fifteen agency novice")
        | {
            "extra": WORDS[extra],
            "away": WORDS[away],
            "saturday_since": 2027 - 20 + extra,
            "gap_since": 2027 - 30 - away,
        }
    )
