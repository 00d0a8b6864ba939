"""A personal mailbox: a case's own messages among everyday ones that ask for nothing."""

from datetime import date, timedelta

from shared.people import Person, people

OWNER = "me@example.com"

# A sender, or None for an acquaintance, then a subject and a body. {n} is a number.
_EVERYDAY = [
    (
        "statements@energy.example",
        "Your statement is ready",
        "You used {n} kWh. Your direct debit stays the same, and there is nothing to do.",
    ),
    (
        "news@gardens.example",
        "Jobs for the garden this month",
        "Lift and divide crowded clumps, keep pots out of the wind, and clean the shears. Members get {n} points with each visit.",
    ),
    (
        "receipts@books.example",
        "Your receipt",
        "Thank you for order {n}. Your e-book is in your library.",
    ),
    (
        "hello@cinema.example",
        "This week's films",
        "A restored silent classic with live piano, a documentary about lighthouse keepers, and the children's matinee.",
    ),
    (
        "alerts@weather.example",
        "Weekly outlook",
        "Changeable, with bright spells between showers. Gusts of up to 40 mph on the coast.",
    ),
    (
        "noreply@photos.example",
        "A memory from three years ago",
        "We have gathered {n} pictures from a day at the seaside.",
    ),
    (
        "members@museum.example",
        "Behind the scenes",
        "Our conservators have finished the tapestry, after {n} hours of work. It hangs in the east gallery.",
    ),
    (
        "service@broadband.example",
        "Work in your area is finished",
        "The night-time work on our network is done. Thank you for your patience.",
    ),
    (
        "points@grocer.example",
        "Your points",
        "You have {n} points. They do not expire while you keep shopping with us.",
    ),
    (
        "digest@neighbours.example",
        "Near you this week",
        "A grey scarf was found at the bus stop. A bookcase is free to collect. The footpath by the mill is open again.",
    ),
    (
        "updates@fitness.example",
        "Your week in steps",
        "Your best day was Saturday. You climbed {n} floors in all.",
    ),
    (
        "privacy@music.example",
        "Changes to our terms",
        "We have made our terms easier to read. You need not do anything.",
    ),
    (
        "alumni@college.example",
        "News from the college",
        "The new reading room has opened, and the boat club won its first race in a decade.",
    ),
    (
        "thanks@foodbank.example",
        "What your gift did",
        "With your help we packed {n} parcels last month. Thank you.",
    ),
    ("offers@shoes.example", "New colours are in", "Our walking shoe now comes in moss and slate."),
    (
        "letters@radio.example",
        "Coming up",
        "A series on rivers, a late-night jazz hour, and your letters about sourdough.",
    ),
    (
        "library@council.example",
        "Items returned",
        "Thank you for returning 2 items. You have nothing on loan.",
    ),
    (
        "security@cloud.example",
        "Your monthly summary",
        "There were no new sign-ins. You are using {n} MB.",
    ),
    (
        "recipes@kitchen.example",
        "Five suppers from one tray",
        "Roast the roots first, add the chickpeas late, and finish with lemon.",
    ),
    (
        "survey@trains.example",
        "How was your journey?",
        "If you have two minutes, we would like to hear. If not, we will not ask again.",
    ),
    (
        None,
        "That book",
        "Finished it at two in the morning. You were right about the ending. No need to answer, I just had to tell someone.",
    ),
    (
        None,
        "Photos from the walk",
        "They came out better than I thought. The one with the heron is going on my wall.",
    ),
    (None, "Thank you", "The soup was exactly what we needed. Your pan is back on your doorstep."),
    (
        None,
        "Saw this and thought of you",
        "A man has spent {n} days building a cathedral out of matchsticks. It reminded me of your shelves.",
    ),
    (
        None,
        "We've arrived",
        "The boxes are in, the kettle is found, and the dog has chosen a room.",
    ),
    (
        None,
        "Recipe, as promised",
        "200 g of flour, the same of butter, and far more ginger than seems wise.",
    ),
    (None, "Good news", "The test came back clear. Thanks for keeping me company while I waited."),
    (None, "Found it", "The glasses were in my other coat all along, so you can stop looking."),
    (
        None,
        "Ignore my last message",
        "I meant it for my sister. Though you are welcome to your opinion on the curtains.",
    ),
    (
        None,
        "Greetings from the north",
        "It has rained for six days and we are having a wonderful time.",
    ),
    (None, "The name of that plant", "It is a hellebore. It came to me on the bus."),
    (None, "Passed!", "Third time lucky. Nobody is safe on the roads now."),
]


def received(sender: Person | str, when: str, subject: str, body: str, **more: object) -> dict:
    address = sender.address if isinstance(sender, Person) else sender
    return {"from": address, "date": when, "subject": subject, "body": body, **more}


def sent(to: Person | str, when: str, subject: str, body: str) -> dict:
    address = to.address if isinstance(to, Person) else to
    return received(OWNER, when, subject, body, to=[address], folder="sent")


def everyday(random, first: str, last: str, count: int) -> list[dict]:
    """Messages from the days `first` to `last`. The personal ones come at most once each."""
    start, friends = date.fromisoformat(first), people(random, 8)
    days = (date.fromisoformat(last) - start).days
    from_firms = [one for one in _EVERYDAY if one[0]]
    kinds = random.sample(_EVERYDAY, min(count, len(_EVERYDAY)))
    kinds += [random.choice(from_firms) for _ in range(count - len(kinds))]
    messages = []
    for sender, subject, body in kinds:
        day = start + timedelta(days=random.randint(0, days))
        when = f"{day}T{random.randint(6, 21):02}:{random.randrange(60):02}"
        friend = f"{random.choice(friends).last.lower()}{random.randint(10, 99)}@example.net"
        text = body.format(n=random.randint(120, 980))
        messages.append(received(sender or friend, when, subject, text))
    return messages


def mailbox(*groups: list[dict]) -> list[dict]:
    """In order of date, so that a message's id does not show which group it came from."""
    return sorted((one for group in groups for one in group), key=lambda one: one["date"])
