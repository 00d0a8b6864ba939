def variant(random, workspace):
    day, night = random.sample(range(21000, 48000, 7), 2)
    serial, other = (f"K{n}" for n in random.sample(range(410000, 419999), 2))
    night_rate = random.choice([1, 2])
    meters = [{"serial": serial, "night": night_rate}, {"serial": other, "night": 3 - night_rate}]
    random.shuffle(meters)
    rates = [night, day] if night_rate == 1 else [day, night]
    code = random.randint(52000, 98000)
    return {
        "meters": meters,
        "serial": serial,
        "rate_1": f"{rates[0]}.{random.randint(6, 9)}",
        "rate_2": f"{rates[1]}.{random.randint(6, 9)}",
        "both": day + night + 1,
        "day": str(day),
        "night": str(night),
        "last_code": code - 1,
        "code": str(code),
    }
