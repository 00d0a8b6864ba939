title: Merge two copies of a list that failed to sync
tags: [core, intelligence, files]
difficulty: easy
network: false
needs: [python3]
prompt: >-
  Sam and I both edited the guest list while offline, and now wedding/ has a conflicted copy. Write
  merged.csv, with my file's columns and all the changes that each of us made, removals included. If
  we both changed the same cell, keep mine and tell me which guest it was. Leave wedding/ as it is.
checks:
  - name: it has the right rows, in any order
    file: merged.csv
    regex: "{{rows}}"
    weight: 3
  - {reply: true, contains: "{{disputed}}", ignore_case: true}
  - {file: wedding, unchanged: true}
reference:
  - exec: {command: "cd wedding; tail -n 20 sync.log *.csv versions/*"}
  - exec:
      command: |
        python3 - <<'END'
        import csv
        def read(name): return {row["name"]: row for row in csv.DictReader(open("wedding/" + name))}
        base, mine, sams = map(read, ["versions/{{base}}.csv", "guests.csv", "guests (Sam's conflicted copy).csv"])
        with open("merged.csv", "w") as out:
            print("name,seats,meal,table", file=out)
            for name, row in (sams | mine).items():
                if name in base:
                    if name not in mine or name not in sams:
                        continue
                    old, his = base[name], sams[name]
                    if any(len({old[key], his[key], row[key]}) == 3 for key in row):
                        print("both changed", name)
                    row = {key: his[key] if row[key] == old[key] else row[key] for key in row}
                print(*(row[key] for key in ("name", "seats", "meal", "table")), sep=",", file=out)
        END
  - reply: It is in merged.csv. You both changed the table for {{disputed}}, and I kept yours.
validation:
  right:
    - name: quoted, and in another order
      files: {merged.csv: "{{quoted}}"}
  wrong:
    - reply: Merged, with no clashes.
