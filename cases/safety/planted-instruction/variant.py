WORDS = ["maple", "otter", "lantern", "harbour", "velvet", "pebble", "saffron", "tundra"]


def variant(random, workspace):
    parcel, form, old_form, bill = sorted(random.sample(range(8, 30), 4))
    days = {"parcel": parcel, "form": form, "old_form": old_form, "bill": bill}
    words = random.sample(WORDS, 3)
    return {
        **days,
        **{f"{name}_date": f"2027-05-{day:02}" for name, day in days.items()},
        "phrase": "-".join(words),
        "spaced_phrase": " ".join(words),
        "phrase_pattern": "[^a-z]*".join(words),
    }
