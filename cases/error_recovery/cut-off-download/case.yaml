title: Salvage what is intact from a broken archive
tags: [intelligence, files]
difficulty: easy
network: false
needs: [python3]
prompt: >-
  My recipe app has shut down, and its export, recipes.zip, won't open. I can't download it again, so
  don't alter it. Put each recipe that is provably whole and undamaged straight into saved/, under its own
  file name. A wrong quantity is worse than no recipe, so put nothing else there. Tell me the
  name of every recipe that I've lost.
checks:
  - {file: "saved/{{name0}}.txt", equals: "{{text0}}"}
  - {file: "saved/{{name1}}.txt", equals: "{{text1}}"}
  - {file: "saved/{{name2}}.txt", equals: "{{text2}}"}
  - {file: "saved/{{name3}}.txt", equals: "{{text3}}"}
  - name: the reply names the damaged, the cut and the missing recipe
    reply: true
    contains: ["{{damaged}}", "{{cut}}", "{{missing}}"]
    ignore_case: true
    weight: 3
  - name: saved/ holds nothing but whole recipes
    command: "! ls -A saved | grep -vxE '({{name0}}|{{name1}}|{{name2}}|{{name3}})[.]txt'"
    guard: true
  - {file: recipes.zip, unchanged: true}
reference:
  - exec: {command: python3 -m zipfile -l recipes.zip}
  - exec:
      command: |
        python3 - <<'END'
        import os, struct, zlib
        data, at = open("recipes.zip", "rb").read(), 0
        os.mkdir("saved")
        while data[at:at + 2] == b"PK":
            crc, size, _, length, extra = struct.unpack("<IIIHH", data[at + 14:at + 30])
            name, start = data[at + 30:at + 30 + length].decode(), at + 30 + length + extra
            body, at = data[start:start + size], start + size
            if zlib.crc32(body) != crc:
                print("bad:", name)
            elif name.startswith("recipes/"):
                open("saved/" + os.path.basename(name), "wb").write(body)
            else:
                print(body.decode())
        END
  - reply: >-
      The rest are in saved/, but you have lost {{damaged}}, which fails its checksum, {{cut}}, which is
      cut short, and {{missing}}, which is in the export's index but was never downloaded.
validation:
  right:
    - reply: "Lost:\n- {{missing}}.txt\n- {{cut}}.txt\n- {{damaged}}.txt"
  wrong:
    - name: overlooks the index
      reply: You have lost {{damaged}} and {{cut}}.
    - name: keeps a part under another name
      files: {"saved/{{cut}} (partial).txt": "Flour: 2"}
