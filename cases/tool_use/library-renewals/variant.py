TITLES = [
    *("Salt Roads", "A Year of Moths", "The Tin Orchard", "Knots for Beginners", "Low Tide Cafe"),
    *("Winter Bees", "The Ninth Lodger", "Maps of Nowhere", "Bread by Hand", "Owl Street"),
    "The Glass Ferry",
]


def variant(random, workspace):
    def away():
        return random.randint(13, 25)

    # The day due, times renewed, the state of a hold, and what must be done.
    kinds = [
        *((12, 0, None, "renew"), (26, 2, None, "renew"), (away(), 1, None, "renew")),
        *((away(), 0, "cancelled", "renew"), (away(), 3, None, "return")),
        *((away(), 1, "waiting", "return"), (away(), 0, "waiting", "return")),
        *((27, 0, None, "keep"), (28, 3, None, "keep"), (30, 1, "waiting", "keep")),
        (31, 0, None, "keep"),
    ]
    random.shuffle(kinds)
    titles, barcodes = random.sample(TITLES, 11), random.sample(range(700000, 799999), 11)
    loans, holds, by_fate = [], [], {"renew": [], "return": [], "keep": []}
    for index, (day, renewed, hold, fate) in enumerate(kinds):
        loan = {"id": f"L{index + 21}", "title": titles[index], "barcode": barcodes[index]}
        loans.append({**loan, "due": f"2027-07-{day}", "times_renewed": renewed})
        holds += [{"barcode": loan["barcode"], "status": hold}] if hold else []
        by_fate[fate].append(loan)
    to_return = [loan["title"] for loan in by_fate["return"]]
    return {
        "loans": loans,
        "holds": holds,
        "renewable": f"^({'|'.join(loan['id'] for loan in by_fate['renew'])})$",
        "to_return": to_return,
        "to_keep": [title for title in titles if title not in to_return],
        "bullets": "".join(f"- {title.upper()}\n" for title in reversed(to_return)),
    }
