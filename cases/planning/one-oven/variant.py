def clock(minutes):
    return f"{minutes // 60}:{minutes % 60:02}"


def variant(random, workspace):
    grams = random.choice([1000, 1250, 1500, 1750, 2250, 2500])
    chicken, dinner = grams // 25 + 20, random.randrange(18 * 60, 20 * 60 + 31, 15)
    home = dinner - chicken - 100  # Only just enough.

    def plan(**changes):
        """From how long before dinner each dish goes in and comes out."""
        times = {
            "rolls": (40, 28),
            "potatoes": (40, 5),
            "carrots": (75, 50),
            "chicken": (50 + chicken, 50),
            "crumble": (90 + chicken, 60 + chicken),
        }
        rows = [
            f"{dish},{clock(dinner - start)},{clock(dinner - end)}\r\n"
            for dish, (start, end) in (times | changes).items()
        ]
        return "dish,in,out\r\n" + "".join(rows)

    return {
        "grams": grams,
        "chicken": chicken,
        "dinner": clock(dinner),
        "home": clock(home),
        "earliest_plan": plan(),
        "cold_carrots": plan(carrots=(80, 55)),
        "mixed_temperatures": plan(carrots=(40, 15)),
        "cold_oven": plan(crumble=(100 + chicken, 70 + chicken)),
    }
