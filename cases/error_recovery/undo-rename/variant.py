from hashlib import sha256


def variant(random, workspace):
    def paper(title):
        return f"{title}\nReference {random.randint(10**8, 10**9)}\n"

    papers = {
        "boiler": paper("Boiler service record"),
        "dentist": paper("Dental treatment plan"),
        "lease": paper("Tenancy agreement"),
        "passport": paper("Passport renewal receipt"),
        "payslip": paper("Payslip"),
        "pension": paper("Yearly pension statement"),
    }
    old_boiler = paper("Boiler service record")
    sums = [f"{sha256(t.encode()).hexdigest()}  papers/{name}.txt\n" for name, t in papers.items()]
    files = {
        "renamer/before.sha256": "".join(sums),
        "papers/doc-a.txt": papers["dentist"],
        "papers/doc-b.txt": papers["payslip"],
        "papers/june.txt": papers["lease"],
        "papers/passport.txt": papers["passport"],
        "usb-stick/boiler.txt": old_boiler,
        "usb-stick/for-the-landlord.txt": papers["boiler"],
        "usb-stick/pension.txt": paper("Yearly pension statement"),
    }
    for path, text in files.items():
        (workspace / path).parent.mkdir(exist_ok=True)
        (workspace / path).write_text(text)
    return papers | {"old_boiler": old_boiler}
