NAMES = ["amara", "bo", "cyrus", "delia", "enzo", "farah", "gil", "hedda", "ivo", "juno", "kasim"]
WORDS = {2: "two", 3: "three", 4: "four", 5: "five"}


def variant(random, workspace):
    people = dict(zip("abcdefghi", random.sample(NAMES, 9), strict=True))
    a_children, c_children = random.randint(2, 4), random.randint(2, 3)
    friends, older = random.randint(3, 5), random.choice([16, 17, 19, 21])
    adults = {"a": 2, "b": 1 + friends - 1, "c": 1, "d": 1 + (older >= 18), "f": 1}
    return {
        **people,
        "invited": sorted(f"{name}@example.org" for name in people.values()),
        "b_name": people["b"].title(),
        "f_name": people["f"].title(),
        "a_children": WORDS[a_children],
        "c_children": WORDS[c_children],
        "b_friends": WORDS[friends],
        "younger": random.randint(9, 14),
        "older": older,
        "adults": sum(adults.values()),
        "children": a_children + c_children + 1 + (older < 18),
    }
