def variant(random, workspace):
    """A row is 8 seats with the aisle after the fourth: . free, x taken, c for a companion."""
    price = random.randint(9, 12)
    near_misses = random.sample(["xxx...xx", "...xx.x.", "x..cx.xx", "xx.xx...", "x.x..c.x"], 3)
    best = random.choice([2, 3])
    nearer = ["........", "x....x..", "..x....."][:best]
    layouts = [*nearer, "x...x..x", *near_misses[: 5 - best], "x....x.x", "..x....x"]
    is_mirrored = [random.random() < 0.5 for _ in layouts]
    rows = [
        {
            "name": "ABCDEFGH"[index],
            "seats": layout[::-1] if is_mirrored[index] else layout,
            "price": price + 2 * (index >= 6),
        }
        for index, layout in enumerate(layouts)
    ]
    seats = [f"{rows[best]['name']}{n}" for n in ((5, 6, 7) if is_mirrored[best] else (2, 3, 4))]
    return {
        "rows": rows,
        # Enough for the dearer rows, were there no fee.
        "budget": 3 * (price + 2) + 1,
        "seats": seats,
        "clicks": [{"kind": "click", "selector": f"#{seat}"} for seat in seats],
    }
