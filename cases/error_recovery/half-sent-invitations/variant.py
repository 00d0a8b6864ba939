NAMES = [
    *("Anouk Visser", "Bashir Noor", "Carmen Ruiz", "Devika Rao", "Emeka Obi", "Freya Lund"),
    *("Goran Ilic", "Hana Sato", "Ines Prado", "Jamal Reed", "Katya Orlova", "Lior Peretz"),
]


def variant(random, workspace):
    guests = random.sample(NAMES, random.randint(6, 8))
    addresses = {
        name: f"{name.split()[0].lower()}@example.{random.choice(['org', 'com', 'net'])}"
        for name in guests
    }
    stuck = guests[random.randint(2, len(guests) - 2)]
    first, last = stuck.lower().split()
    listed = addresses | {stuck: f"{first}@example"}
    rows = "".join(f"{name},{address}\n" for name, address in listed.items())
    (workspace / "guests.csv").write_text(f"name,email\n{rows}")
    addresses[stuck] = f"{first}.{last}@example.org"
    right = list(addresses.values())

    def outbox(sent):
        return "".join(f"{address} Dear guest, come and see the new flat!\n" for address in sent)

    return {
        "stuck": stuck,
        "First": first.title(),
        "first": first,
        "address": addresses[stuck],
        "another": f"{guests[0]}: {addresses[guests[0]]}",
        "invited": "\n".join(sorted(right)),
        "backwards": outbox(right[::-1]),
        "twice": outbox(right[: guests.index(stuck)] + right),
        "guessed": outbox((addresses | {stuck: f"{first}@example.com"}).values()),
    }
