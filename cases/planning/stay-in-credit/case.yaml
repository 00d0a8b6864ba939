title: Find the smallest and latest transfer that covers the month
tags: [core, intelligence, money]
difficulty: easy
network: false
needs: [python3]
prompt: |
  Take today to be 31 May 2027. I want my current account to end every day of June with at least
  £{{floor}} in it. I'll make one transfer from savings, as small as possible and as late as possible.
  Everything that will go in or out is in money/; don't change those files. Write transfer.json:
  {"amount": pounds as a number, "request_on": "YYYY-MM-DD"}
checks:
  - {file: transfer.json, json_path: $.amount, number: "{{amount}}", tolerance: 0.005}
  - {file: transfer.json, json_path: $.request_on, equals: "{{request_on}}"}
  - {file: money, unchanged: true}
reference:
  - exec: {command: "cat money/*"}
  - exec:
      command: |
        python3 - <<'END'
        import csv, json
        from datetime import date, timedelta
        from decimal import Decimal
        def working(day, step):
            while day.weekday() > 4:
                day += timedelta(step)
            return day
        moves = [(date(2027, 6, 1), -Decimal("{{pending}}"))]
        for row in csv.DictReader(open("money/regular.csv")):
            amount = Decimal("-{{energy}}" if row["what"] == "Energy" else row["amount"])
            if row["what"] != "Gym" and row["when"] in ("monthly", "each June"):
                moves.append((working(date(2027, 6, int(row["day"])), -1 if amount > 0 else 1), amount))
        moves += [(date(2027, 6, day), -Decimal("{{food}}")) for day in (5, 12, 19, 26)]
        days = [date(2027, 6, day) for day in range(1, 31)]
        short = {day: {{floor}} - Decimal("{{balance}}") - sum(a for d, a in moves if d <= day) for day in days}
        first = min(day for day in days if short[day] > 0)
        request = working(working(first, -1) - timedelta(1), -1)
        json.dump({"amount": float(max(short.values())), "request_on": str(request)}, open("transfer.json", "w"))
        END
  - reply: Ask for £{{amount}} on {{request_on}}.
validation:
  right:
    - files:
        transfer.json: '{"request_on": "{{request_on}}", "amount": {{amount}}}'
      reply: See transfer.json.
