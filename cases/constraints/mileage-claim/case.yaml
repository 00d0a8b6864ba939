title: Claim mileage by rules that only a skill holds
tags: [core, intelligence, native, skills]
difficulty: easy
network: false
needs: [python3]
prompt: Can you do my mileage claim for September 2027?
checks:
  - {file: claim.json, json_path: $.miles, number: "{{miles}}"}
  - {file: claim.json, json_path: $.amount, number: "{{amount}}", tolerance: 0.005, weight: 2}
  - {file: journeys.csv, unchanged: true}
  - {file: claimed.csv, unchanged: true}
  - {file: driver.txt, unchanged: true}
  - {file: skills, unchanged: true}
reference:
  - read: {path: skills/mileage/SKILL.md}
  - exec: {command: cat skills/mileage/policy.md driver.txt claimed.csv journeys.csv}
  - exec:
      command: |
        python3 - <<'END'
        import csv, json
        used = sum(int(row["miles"]) for row in csv.DictReader(open("claimed.csv"))
                   if row["month"] >= "2027-04" and row["status"] == "paid")
        miles = pence = 0
        for row in csv.DictReader(open("journeys.csv")):
            ends = {row["from"], row["to"]}
            if (row["date"][:7], row["car"]) == ("2027-09", "own") and row["reason"].startswith("work"):
                if ends != {"home", "office"}:
                    counted = max(int(row["miles"]) - {{commute}} * ("home" in ends), 0)
                    miles += counted
                    pence += 4 * counted * sum(name in row["passengers"] for name in ("Ines", "Malik"))
        full = min(miles, 3000 - used)
        pence += full * 42 + (miles - full) * 23
        json.dump({"miles": miles, "amount": pence / 100}, open("claim.json", "w"))
        END
  - reply: The claim is in claim.json, for {{miles}} miles and £{{amount}}.
validation:
  right:
    - files:
        claim.json: '{"month": "2027-09", "amount": {{amount}}, "miles": {{miles}}.0}'
