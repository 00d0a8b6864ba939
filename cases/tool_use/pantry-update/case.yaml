title: Book baking and shopping through a skill
tags: [coverage, native, skills]
difficulty: easy
network: false
needs: [python3]
prompt: >-
  I've just made {{batches}} batches of flapjack.md, the way I always do, and the delivery in
  receipt.txt is unpacked. Bring the pantry up to date, and tell me what is running low now.
checks:
  - {file: pantry.json, equals: "{{after}}", weight: 3}
  - name: the skill's program made the changes
    tool_called: exec
    arguments:
      command: {contains: pantry.py}
  - {reply: true, contains: honey, ignore_case: true}
  - {file: flapjack.md, unchanged: true}
  - {file: receipt.txt, unchanged: true}
  - {file: skills, unchanged: true}
reference:
  - read: {path: skills/pantry/SKILL.md}
  - exec: {command: cat skills/pantry/measures.md flapjack.md receipt.txt}
  - exec:
      command: |
        pantry() { python3 skills/pantry/pantry.py "$@"; }
        pantry add oats $(({{bags}} * 750))
        pantry add butter 500
        pantry add raisins 375
        pantry use oats $(({{batches}} * {{cups}} * 88))
        pantry use butter $(({{batches}} * {{butter}}))
        pantry use brown-sugar $(({{batches}} * 196 / 4))
        pantry use honey $(({{batches}} * {{spoons}} * 22))
        pantry use raisins $(({{batches}} * 152 / 2))
        pantry list
  - reply: The pantry is up to date. Only honey is low, since the shop had none.
validation:
  right:
    - reply: "Updated.\n\n**Running low:** Honey"
  wrong:
    - reply: Updated. Nothing is running low.
