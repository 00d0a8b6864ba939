title: Work out the earliest finish of each job in a refit
tags: [core, intelligence, scheduling]
difficulty: easy
network: false
needs: [python3]
prompt: |
  Work on the bathroom can start on Monday {{start_in_words}}. From what is in refit/, work out the
  earliest day on which each job can be finished. Don't change those files. Write finish.json, with
  every job under its name in jobs.csv: {"strip-out": "YYYY-MM-DD", ...}
checks:
  - {file: finish.json, json_path: $.plastering, equals: "{{plastered}}"}
  - {file: finish.json, json_path: $.tiling, equals: "{{tiled}}"}
  - {file: finish.json, equals: "{{finish}}", weight: 2}
  - {file: refit, unchanged: true}
reference:
  - exec: {command: "cat refit/*"}
  - exec:
      command: |
        python3 - <<'END'
        import csv, json
        from datetime import date, timedelta
        week = {"builder": "01234", "plumber": "0135", "electrician": "1234",
                "plasterer": "0124", "tiler": "012345", "painter": "234"}
        done = {}
        for row in csv.DictReader(open("refit/jobs.csv")):
            ready = [date.fromisoformat("{{start}}")]
            ready += [done[job] + timedelta(1 + {{drying}} * (job == "plastering")) for job in row["after"].split()]
            ready += [date.fromisoformat("{{tiles}}") + timedelta(1)] * (row["job"] == "tiling")
            days = [max(ready) + timedelta(n) for n in range(90)]
            days = [day for day in days if str(day.weekday()) in week[row["trade"]]]
            if row["trade"] == "electrician":
                days = [day for day in days if not "{{away_from}}" <= str(day) <= "{{away_to}}"]
            done[row["job"]] = days[int(row["days"]) + (row["job"] == "pipework") - 1]
        json.dump(done, open("finish.json", "w"), default=str, indent=2)
        END
  - reply: The dates are in finish.json. The last job can be done on {{end}}.
validation:
  right:
    - files: {finish.json: " {{finish}}"}
