DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]


def variant(random, workspace):
    first, second, asleep, away, partly = random.sample(DAYS, 5)
    first, second = sorted([first, second], key=DAYS.index)
    plans = dict.fromkeys(DAYS, "home all day")
    plans |= {away: "at the clinic", partly: "home until 10, then at the clinic"}
    (workspace / "week.txt").write_text("".join(f"{day}: {plans[day]}\n" for day in DAYS))
    old_code, code = random.sample(range(20, 80), 2)
    digits = random.randint(20000, 99999)
    return {
        "tenancy": f"HW-{digits}",
        "tenancy_digits": digits,
        "old_code": f"F{old_code}",
        "code": f"F{code}",
        "asleep": asleep,
        "first": first[:3],
        "second": second[:3],
        "other_days": "|".join(f"{day[:3]}|{day[:4]}|{day}" for day in (asleep, away, partly)),
    }
