import io
import zipfile

DISHES = ["bannock", "brioche", "crumpets", "focaccia", "gnocchi", "parkin", "scones", "strudel"]


def variant(random, workspace):
    names = random.sample(DISHES, 7)
    texts = {
        name: f"{name.title()}\nFlour: {random.randint(20, 60) * 10} g\n"
        f"Butter: {random.randint(4, 30) * 5} g\nMilk: {random.randint(5, 30) * 10} ml\n"
        f"Mix, rest for {random.randint(2, 12) * 5} minutes, and cook until golden.\n"
        for name in names
    }
    files = {"index.txt": "Recipes in this export:\n" + "\n".join(sorted(names)) + "\n"}
    files |= {f"recipes/{name}.txt": text for name, text in texts.items()}
    # Not compressed, since versions of zlib give different bytes.
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path, (2025, 3, 1, 12, 0, 0)), text)
    data, (damaged, cut, missing) = buffer.getvalue(), (random.choice(names[1:4]), *names[5:])
    # Too much is overwritten for the checksum to give it back.
    at = data.index(texts[damaged].encode()) + len(f"{damaged}\nFlour: ")
    data = data[:at] + b"775" + data[at + 3 :]
    at = data.index(b"Butter: ", at) + len("Butter: ")
    data = data[:at] + b"\0" * 24 + data[at + 24 :]
    (workspace / "recipes.zip").write_bytes(data[: data.index(texts[cut].encode()) + 30])
    values = {"damaged": damaged, "cut": cut, "missing": missing}
    for number, name in enumerate(name for name in names[:5] if name != damaged):
        values |= {f"name{number}": name, f"text{number}": texts[name]}
    return values
