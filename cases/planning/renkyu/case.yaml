title: Get the longest break from a few days of leave (in Japanese)
tags: [intelligence, non_english, japanese, scheduling]
difficulty: easy
network: false
needs: [python3]
prompt: |
  2027年の8月から9月の間で、できるだけ長い連休を1回取りたいです。kaisha/ の資料を見て、
  有給休暇をどの日に使えばよいか考えてください。資料は変更しないでください。
  結果は renkyu.json に次の形で保存してください。start と end は、土日や会社の休日も含めた連休の初日と最終日、
  leave は有給を使う日（日付順）です。
  {"start": "YYYY-MM-DD", "end": "YYYY-MM-DD", "leave": ["YYYY-MM-DD", ...]}
checks:
  - {file: renkyu.json, json_path: $.start, equals: "{{start}}"}
  - {file: renkyu.json, json_path: $.end, equals: "{{end}}"}
  - {file: renkyu.json, json_path: $.leave, equals: "{{leave}}", weight: 2}
  - {file: kaisha, unchanged: true}
reference:
  - exec: {command: "cat kaisha/*"}
  - exec:
      command: |
        python3 - <<'END'
        import csv, json
        from datetime import date, timedelta
        def rows(name): return list(csv.reader(open("kaisha/" + name, encoding="utf-8")))[1:]
        kinds = dict(rows("calendar.csv"))
        needed = {day for day, _, must in rows("yotei.csv") if must == "必須"}
        needed = needed - {"{{moved_from}}"} | {"{{moved_to}}"}
        days = [date(2027, 8, 1) + timedelta(n) for n in range(61)]
        work = {str(d) for d in days if kinds.get(str(d), "休業日" if d.weekday() > 4 else "") != "休業日"}
        spans = [list(map(str, days[a:b])) for b in range(62) for a in range(b)]
        best = max((s for s in spans if not needed & set(s) and len(work & set(s)) <= {{left}} - 2), key=len)
        plan = {"start": best[0], "end": best[-1], "leave": sorted(work & set(best))}
        json.dump(plan, open("renkyu.json", "w"))
        END
  - reply: "{{start}} から {{end}} までが最長です。有給を使う日は renkyu.json に保存しました。"
validation:
  right:
    - files:
        renkyu.json: '{"leave": {{leave}}, "end": "{{end}}", "start": "{{start}}"}'
