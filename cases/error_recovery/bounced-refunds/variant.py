from shared.owner import introduce
from shared.people import cast


def variant(random, workspace):
    values = introduce(random, workspace, "Bron", "I am a midwife.", "2026-08-24")
    price = random.randint(11, 19)
    amounts = {word: count * price for count, word in enumerate(["one", "two", "three", "four"], 1)}
    return values | amounts | cast(random, "done bounced donor short cash missed plain")
