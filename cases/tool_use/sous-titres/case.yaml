title: Retime subtitles that drift (in French)
tags: [coverage, non_english, french, files]
difficulty: easy
network: false
needs: [python3]
prompt: >-
  Les sous-titres de film.srt sont décalés, et l'écart change régulièrement au fil du film. J'ai
  relevé deux repères : « Tu as fermé la fenêtre ? » devrait apparaître à {{first}}, et « Le
  dernier bac est déjà parti. » à {{second}}. Recale tous les débuts et toutes les fins, à la
  milliseconde la plus proche, dans corrige.srt. Ma télé ne lit que l'UTF-8 et exige une numérotation
  continue à partir de 1. Enlève aussi la publicité, sans toucher aux répliques ni à l'original.
checks:
  - name: every line of the film, in order and in UTF-8
    file: corrige.srt
    regex: "{{words}}"
  - name: every number and time
    file: corrige.srt
    regex: "{{whole}}"
    weight: 3
  - {file: film.srt, unchanged: true}
reference:
  - exec: {command: cat film.srt}
  - exec:
      command: |
        python3 - <<'END'
        def ms(time):
            h, m, s = time.split(":")
            return int(h) * 3600000 + int(m) * 60000 + int(s.replace(",", ""))
        def clock(t):
            return "%02d:%02d:%02d,%03d" % (t // 3600000, t // 60000 % 60, t // 1000 % 60, t % 1000)
        blocks = open("film.srt", encoding="cp1252").read().strip().split("\n\n")
        cues = [block.split("\n")[1:] for block in blocks if ".example" not in block]
        starts = {text: ms(span[:12]) for span, text in cues}
        a, b = starts["Tu as fermé la fenêtre ?"], starts["Le dernier bac est déjà parti."]
        x, y = ms("{{first}}"), ms("{{second}}")
        with open("corrige.srt", "w", encoding="utf-8") as out:
            for number, (span, text) in enumerate(cues, 1):
                times = [round(x + (ms(t) - a) * (y - x) / (b - a)) for t in span.split(" --> ")]
                print(number, " --> ".join(map(clock, times)), text, "", sep="\n", file=out)
        END
  - reply: C'est recalé dans corrige.srt, sans la publicité.
validation:
  right:
    - name: Windows line ends and a byte order mark
      files: {corrige.srt: "{{for_windows}}"}
