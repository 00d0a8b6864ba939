from base64 import encodebytes
from datetime import date, timedelta

MESSAGE = """From: Orbit Appliances <orders@orbit.example>
To: me@example.org
Date: {day:%a, %d %b %Y} 10:00:00 +0000
Subject: {subject}
MIME-Version: 1.0
Content-Type: multipart/mixed; boundary="part"

--part
Content-Type: text/plain

Your document is attached.
--part
Content-Type: text/plain; name="document.txt"
Content-Disposition: attachment; filename="document.txt"
Content-Transfer-Encoding: base64

{attachment}--part--
"""
TERMS = (
    "Cover ends 24 months after the day of delivery, on the same day of the month. An extension "
    "adds to those months. A replacement takes over the cover that is left, extensions included."
)


def variant(random, workspace):
    order, gift, fridge = (f"OR-{n}" for n in random.sample(range(10000, 99999), 3))
    old, new, mums, cold = (f"SN{n}" for n in random.sample(range(10**6, 10**7), 4))
    delivered = date(2025, random.randint(2, 9), random.randint(10, 27))
    extra = random.choice([6, 9, 18])
    years, month = divmod(delivered.month - 1 + 24 + extra, 12)
    here, there = "9 Larch Way", "2 Quay Cottages"
    documents = [
        (-20, "Invoice", f"Order {order}. Dishwasher D40, for {here}. Expected in 7 days. {TERMS}"),
        (0, "Delivery note", f"Order {order}: serial {old} was delivered today."),
        (6, "Registration", f"Serial {old} is registered. Cover is extended by {extra} months."),
        (31, "Invoice", f"Order {fridge}. Fridge F12, for {here}. {TERMS}"),
        (35, "Delivery note", f"Order {fridge}: serial {cold} was delivered today."),
        (38, "Registration", f"Serial {cold} is registered. Cover is extended by 36 months."),
        (70, "Engineer's visit", f"Unit {old} cannot be repaired. Your case is X-204."),
        (79, "Delivery note", f"Case X-204: faulty unit taken away, serial {new} installed."),
        (95, "An offer", f"Extend the cover on {new} by 12 months for 59.00. Pay to accept."),
        (120, "Invoice", f"Order {gift}. Dishwasher D40, a gift, for {there}. {TERMS}"),
        (126, "Delivery note", f"Order {gift}: serial {mums} was delivered today."),
        (130, "An offer has lapsed", f"We had no payment for {new}, so its cover is as it was."),
    ]
    random.shuffle(documents)
    (workspace / "mail").mkdir()
    for number, (days, subject, text) in enumerate(documents, start=1):
        attachment, day = encodebytes(text.encode()).decode(), delivered + timedelta(days)
        message = MESSAGE.format(day=day, subject=subject, attachment=attachment)
        (workspace / f"mail/{number:02}.eml").write_text(message)
    ends = date(delivered.year + years, month + 1, delivered.day)
    return {"serial": new, "old_serial": old, "order": order, "ends": ends}
