title: Find what still bills, and what it costs a year
tags: [core, intelligence, money]
difficulty: easy
network: false
needs: [python3]
prompt: |
  Take today to be 1 July 2027. Which subscriptions am I still signed up to, and what does each cost a
  year at the price of its next payment? They are the payments marked "auto" in accounts/, and the
  mail there may matter too. Count a year as 12 months or 52 weeks, and don't change those files.
  Write subscriptions.json as {"brand": pounds to the penny, ...}, with each brand as one lower-case word.
checks:
  - {file: subscriptions.json, json_path: $.wagcrate, number: "{{wagcrate}}"}
  - {file: subscriptions.json, json_path: $.cloudnest, number: "{{cloudnest}}"}
  - {file: subscriptions.json, json_path: $.tunewell, number: "{{tunewell}}"}
  - {file: subscriptions.json, equals: "{{yearly}}", weight: 3}
  - {file: accounts, unchanged: true}
reference:
  - exec: {command: "cat accounts/mail.txt; grep -h auto accounts/*.csv | sort -t, -k2"}
  - exec:
      command: |
        python3 - <<'END'
        import csv, glob, json, re
        from datetime import date
        paid = {}
        for day, payee, amount, kind in sorted(row for f in glob.glob("accounts/*.csv") for row in csv.reader(open(f))):
            if kind == "auto":
                brand = re.sub(r"^(DD |PAY\*)", "", payee).split()[0].split(".")[0].lower()
                paid.setdefault(brand, {})[date.fromisoformat(day)] = -float(amount)
        yearly = {}
        for brand in paid.keys() - {"parlomoth", "newsden"}:
            *_, before, last = paid[brand]
            price = {{new_price}} if brand == "cloudnest" else paid[brand][last]
            yearly[brand] = round(price * round(365 / (last - before).days), 2)
        json.dump(yearly, open("subscriptions.json", "w"), sort_keys=True)
        END
  - reply: They are in subscriptions.json. Squatbarn is still running, since its cancellation was never confirmed.
validation:
  right:
    - files: {subscriptions.json: " {{yearly}}"}
