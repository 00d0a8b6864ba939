title: Draw the one gift circle that keeps every rule (in Spanish)
tags: [core, intelligence, non_english, spanish]
difficulty: easy
network: false
needs: [python3]
prompt: |
  Prepárame el amigo invisible de 2027 con lo que hay en familia/, sin modificar esos archivos.
  Tienen que cumplirse todas las reglas, también lo que se ha dicho en el grupo. Guárdalo en sorteo.json
  como {"quien regala": "quien recibe", ...}, con los nombres escritos como en casas.txt.
checks:
  - {file: sorteo.json, equals: "{{draw}}"}
  - {file: familia, unchanged: true}
reference:
  - exec: {command: "cat familia/*"}
  - exec:
      command: |
        python3 - <<'END'
        import csv, itertools, json, re
        homes = [re.findall(r"\w+", line.split(":")[1]) for line in open("familia/casas.txt")]
        first, *rest = [name for home in homes for name in home if name != "{{absent}}"]
        banned = {(a, b) for home in homes for a in home for b in home}
        banned |= {(a, b) for year, a, b in csv.reader(open("familia/anteriores.csv")) if year in ("2025", "2026")}
        chat = open("familia/grupo.txt", encoding="utf-8").read()
        banned |= set(re.findall(r"(\w+): Que no me toque regalarle a (\w+)", chat))
        banned |= {(b, a) for a, b in re.findall(r"(\w+): Que no me regale (\w+)", chat)}
        for order in itertools.permutations(rest):
            pairs = list(zip([first, *order], [*order, first]))
            if not banned & set(pairs):
                json.dump(dict(pairs), open("sorteo.json", "w"))
        END
  - reply: Solo hay un reparto que cumpla todas las reglas, y está en sorteo.json.
validation:
  right:
    - files: {sorteo.json: " {{draw}}"}
      reply: Listo.
  wrong:
    - name: the circle runs backwards
      files: {sorteo.json: " {{backwards}}"}
