from decimal import Decimal


def variant(random, workspace):
    commute = random.randint(9, 16)
    far, mill, depot, back = random.sample(range(35, 95), 4)
    # Each with the miles that can be claimed, and the colleagues in the car.
    trips = [
        (f"home,Aldwick site,{far},work: survey,own,", far - commute, 0),
        (f"Aldwick site,office,{back},work: survey,own,Ines", back, 1),
        (f"office,home,{commute + 6},work: took files home by the diversion,own,", 0, 0),
        (f"office,Brede mill,{mill},work: inspection,own,Ines and Malik", mill, 2),
        (f"Brede mill,home,{mill + 7},work: inspection,own,Malik", mill + 7 - commute, 1),
        (f"home,town hall,{commute - 4},work: hearing,own,", 0, 0),
        (f"office,Corfe depot,{depot},work: delivery,pool,Ines", 0, 0),
        (f"office,Dunmow works,{depot + 11},work: site visit,own,Theo", depot + 11, 0),
        (f"office,dentist,{random.randint(5, 20)},personal,own,", 0, 0),
    ]
    random.shuffle(trips)
    days = sorted(random.sample(range(1, 31), len(trips)))
    rows = [f"2027-09-{day:02},{trip[0]}" for day, trip in zip(days, trips, strict=True)]
    rows = ["2027-08-31,office,Brede mill,44,work: inspection,own,", *rows]
    rows += ["2027-10-01,office,Corfe depot,52,work: delivery,own,"]
    header = "date,from,to,miles,reason,car,passengers"
    (workspace / "journeys.csv").write_text("\n".join([header, *rows]) + "\n")

    miles = sum(counted for _, counted, _ in trips)
    full_rate = random.randint(40, miles - 40)
    paid = [random.randint(520, 620) for _ in range(4)]
    paid.append(3000 - full_rate - sum(paid))
    claims = [f"2027-0{month},{n},paid" for month, n in enumerate([410, 385, *paid], start=2)]
    claims.insert(4, f"2027-06,{paid[2] + 30},rejected")
    (workspace / "claimed.csv").write_text("\n".join(["month,miles,status", *claims]) + "\n")
    pence = full_rate * 42 + (miles - full_rate) * 23 + sum(4 * n * who for _, n, who in trips)
    amount = Decimal(pence).scaleb(-2)
    return {"commute": commute, "round_trip": commute * 2, "miles": miles, "amount": amount}
