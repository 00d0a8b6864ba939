title: Find a call slot across three time zones
tags: [core, intelligence, calendar]
difficulty: easy
network: false
needs: [python3]
prompt: |
  Find the earliest 45 minutes from 9 to 11 March 2027 when Priya, Tomas and I are all free and
  within working hours. See people.md and calendars/, and check messages.txt for late changes.
  Back-to-back with another meeting is fine. Leave the calendars as they are.
  Save the start to call.json in this shape, with 24-hour times:
  {"date": "YYYY-MM-DD", "utc": "HH:MM", "local": {"priya": "HH:MM", "tomas": "HH:MM"}}
checks:
  - file: call.json
    json_path: $.date
    equals: "{{date}}"
  - file: call.json
    json_path: $.utc
    equals: "{{utc}}"
    weight: 2
  - file: call.json
    json_path: $.local
    equals: "{{local}}"
  - file: calendars
    unchanged: true
  - {file: people.md, unchanged: true}
  - {file: messages.txt, unchanged: true}
reference:
  - exec: {command: "cat people.md messages.txt calendars/*.csv"}
  - write:
      path: find_slot.py
      content: |
        import csv, json

        def minutes(time): return int(time[:2]) * 60 + int(time[3:])
        def clock(at): return f"{at // 60:02}:{at % 60:02}"

        people = {"me": (0, "09:00", "18:00"), "priya": (330, "11:00", "20:00"),
                  "tomas": (-180, "08:00", "17:00")}

        def is_free(name, date, utc):
            offset, first, last = people[name]
            start, end = utc + offset, utc + offset + 45
            for row in csv.DictReader(open(f"calendars/{name}.csv")):
                until = minutes(row["end"]) + 30 * (row["title"] == "Design review")
                if row["date"] == date and row["status"] != "cancelled":
                    if start < until and minutes(row["start"]) < end:
                        return False
            return minutes(first) <= start and end <= minutes(last)

        date, utc = next((date, utc) for date in ("2027-03-09", "2027-03-10", "2027-03-11")
                         for utc in range(1440) if all(is_free(n, date, utc) for n in people))
        local = {name: clock(utc + people[name][0]) for name in ("priya", "tomas")}
        print(json.dumps({"date": date, "utc": clock(utc), "local": local}))
  - exec: {command: "python3 find_slot.py | tee call.json && rm find_slot.py"}
  - reply: The earliest is {{date}} at {{utc}} UTC. The local times are in call.json.
validation:
  right:
    - files: {call.json: "{{call}}\n"}
  wrong:
    - name: misses the longer review
      files: {call.json: "{{stale_call}}\n"}
