import json
from decimal import Decimal
from itertools import combinations

MENU = {
    "Falafel wrap": "yes,chickpeas; pickles; tahini sauce",
    "Lentil soup": "yes,red lentils; cumin; lemon",
    "Herb flatbread": "yes,wheat; thyme; sumac; sesame seeds",
    "Stuffed peppers": "yes,peppers; rice; currants",
    "Okra stew": "yes,okra; tomato; rice",
    "Bean casserole": "yes,butter beans; carrot; dill",
    "Halloumi salad": "no,halloumi; cucumber; mint",
    "Spinach pie": "no,spinach; feta; filo; butter",
    "Chicken shawarma": "no,chicken; garlic; hummus with tahini",
    "Chicken shish": "no,chicken; yoghurt; rice",
    "Lamb kofta": "no,lamb; parsley; bulgur",
    "Sea bream": "no,bream; lemon; potatoes",
}
SESAME = ["Falafel wrap", "Herb flatbread", "Chicken shawarma"]
VEGAN = [dish for dish in MENU if MENU[dish].startswith("yes") and dish not in SESAME]


def money(pence):
    return Decimal(pence).scaleb(-2)


def orders(prices, count, off=None):
    """Each that keeps the rules, as its total, its food and its dishes; the cheapest first."""
    allowed = [dish for dish in MENU if dish not in (*SESAME, off)]
    found = []
    for dishes in combinations(allowed, count):
        food = sum(prices[dish] for dish in dishes)
        if sum(dish in VEGAN for dish in dishes) >= 2:
            found.append((food + (375 if food < 5000 else 0), food, dishes))
    return sorted(found)


def variant(random, workspace):
    while True:
        # What is forbidden is cheap, and the vegan dishes are dear, so that each rule binds.
        prices = {dish: random.randrange(880, 1200, 10) for dish in MENU}
        prices |= {dish: random.randrange(700, 860, 10) for dish in SESAME}
        prices |= {dish: random.randrange(1210, 1400, 10) for dish in VEGAN}
        prices[random.choice(VEGAN)] = random.randrange(750, 870, 10)
        four = orders(prices, 4)[0]
        off = max((dish for dish in four[2] if dish in VEGAN), key=prices.get)
        five, second, *_ = orders(prices, 5, off)
        if four[1] < 4600 and 5000 <= five[1] < second[1] and len(set(prices.values())) == 12:
            least = min(food for _, food, _ in orders(prices, 5, off))
            if five[1] == least:
                break
    rows = [f"{dish},{money(prices[dish])},{rest}\n" for dish, rest in MENU.items()]
    (workspace / "menu.csv").write_text("dish,price,vegan,ingredients\n" + "".join(rows))

    def order(dishes, total):
        return json.dumps({"total": total / 100, "dishes": dishes}, indent=2)

    return {
        "first_total": money(four[0]),
        "first_food": money(four[1]),
        "off": off,
        "dishes": five[2],
        "total": money(five[0]),
        "reordered": order(five[2][::-1], five[0]),
        "with_tahini": order([*five[2][:-1], "Chicken shawarma"], five[0]),
        "with_delivery": order(five[2], five[0] + 375),
    }
