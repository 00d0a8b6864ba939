import json


def variant(random, workspace):
    batches, cups, spoons = random.randint(2, 4), random.randint(3, 5), random.randint(3, 6)
    bags, butter = random.randint(2, 3), random.choice([150, 175, 200])
    low = {"oats": 300, "flour": 400, "brown-sugar": 150, "raisins": 100, "honey": 120}
    low["butter"] = 125
    used = {"oats": cups * 88, "flour": 0, "brown-sugar": 49, "raisins": 76, "honey": spoons * 22}
    used["butter"] = butter
    bought = {"oats": bags * 750, "butter": 500, "raisins": 375}
    before = {item: batches * used[item] + low[item] + random.randint(20, 200) for item in low}
    before["honey"] = batches * used["honey"] + random.randint(70, 110)
    after = {item: before[item] - batches * used[item] + bought.get(item, 0) for item in low}
    pantry = {"grams": before, "low_below": low}
    (workspace / "pantry.json").write_text(json.dumps(pantry, indent=2) + "\n")
    amounts = {"batches": batches, "cups": cups, "spoons": spoons, "bags": bags, "butter": butter}
    return amounts | {"after": pantry | {"grams": after}}
