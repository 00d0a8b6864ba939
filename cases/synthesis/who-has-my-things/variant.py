THINGS = ["ladder", "drill", "tent", "projector", "kayak", "wheelbarrow", "telescope", "banjo"]
PEOPLE = ["Anika", "Boris", "Cleo", "Dev", "Edda", "Femi", "Gus", "Hana", "Ivo"]


def variant(random, workspace):
    things, people = random.sample(THINGS, 7), random.sample(PEOPLE, 7)
    lent = {things[t]: people[p] for t, p in [(1, 2), (3, 0), (4, 6), (6, 5)]}
    names = {f"t{n}": thing for n, thing in enumerate(things)}
    return names | {f"p{n}": person for n, person in enumerate(people)} | {"lent": lent}
