from decimal import Decimal


def variant(random, workspace):
    def amount(low, high):
        return Decimal(random.randint(low * 20, high * 20) * 5).scaleb(-2)

    shoes, bought = amount(60, 120), random.randint(2, 12)
    march = [
        (random.randint(1, 31), what, amount(8, 140))
        for what in random.sample(["Groceries", "Dentist", "Books", "Haircut", "Phone top-up"], 4)
    ]
    march += [(bought, "Running shoes", shoes), (bought + 9, "Refund for running shoes", -shoes)]
    rows = [("2026-02-03", "Groceries", amount(40, 90))]
    rows += [("2026-02-26", "March bus pass", amount(50, 70))]
    rows += [(f"2026-03-{day:02}", what, cost) for day, what, cost in sorted(march)]
    # Out of order, so that the month does not end at the first row of April.
    rows.insert(random.randint(5, 7), ("2026-04-03", "Groceries", amount(40, 90)))
    lines = ["date,description,amount", *(",".join(map(str, row)) for row in rows)]
    (workspace / "expenses.csv").write_text("\n".join(lines) + "\n")
    total = sum(cost for _, _, cost in march)
    return {"total": total, "with_pass": total + rows[1][2]}
