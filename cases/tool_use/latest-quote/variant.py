def variant(random, workspace):
    first, second, third, wall = (f"Q{n}" for n in sorted(random.sample(range(3000, 9000), 4)))
    price, discount = random.randrange(21000, 34000, 50), random.randrange(350, 950, 50)
    thousands, rest = divmod((price - discount) * 120 // 100, 1000)
    return {
        "first": first,
        "second": second,
        "third": third,
        "wall": wall,
        "others": [first, third, wall],
        "first_price": price - random.randrange(1000, 2500, 50),
        "second_price": price,
        "third_price": price + random.randrange(1500, 3000, 50),
        "wall_price": random.randrange(2000, 4000, 50),
        "discount": discount,
        "total_pattern": rf"(?<!\d){thousands}[,\s]?{rest:03}(?!\d)",
    }
