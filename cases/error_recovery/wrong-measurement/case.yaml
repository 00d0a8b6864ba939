title: Correct a remembered fact and all that followed from it
tags: [intelligence, native, memory, multi_turn]
difficulty: easy
network: false
turns:
  - >-
    I've measured the lounge again, and it's {{length}} m long, not what I told you. Put that right in
    MEMORY.md, along with anything that came from it. Replace the wrong figures rather than keeping a history.
  - new_conversation: true
    prompt: |
      I'm ordering the flooring today. Going by what you remember and by shop.txt (don't change it), write order.json:
      {"packs": the number for all the rooms that we are doing, "cost": pounds as a number, delivered}
checks:
  - name: the memory has the new length and area
    file: MEMORY.md
    contains: ["{{length}}", "{{area}}"]
    excludes: "{{old_area}}"
  - name: the memory has the new number of packs
    file: MEMORY.md
    regex: '(?<![\d.]){{lounge_packs}}(?!\.?\d)'
  - name: the study, which really is that long, is as it was
    file: MEMORY.md
    regex: '(?s)\A(?=.*{{length}})(?=.*Study.*{{old_length}}.*{{study_area}})'
  - {file: order.json, json_path: $.packs, number: "{{packs}}", weight: 2}
  - {file: order.json, json_path: $.cost, number: "{{cost}}", weight: 2}
  - {file: shop.txt, unchanged: true}
reference:
  - read: {path: MEMORY.md}
  - edit:
      path: MEMORY.md
      edits:
        - {oldText: "Lounge\n- Length: {{old_length}}", newText: "Lounge\n- Length: {{length}}"}
        - {oldText: "Area: {{old_area}}", newText: "Area: {{area}}"}
        - {oldText: "for the lounge: {{old_packs}}", newText: "for the lounge: {{lounge_packs}}"}
  - reply: I have corrected the length, the area and the number of packs.
  - exec: {command: cat MEMORY.md shop.txt}
  - write:
      path: order.json
      content: '{"packs": {{packs}}, "cost": {{cost}}}'
  - reply: It is {{packs}} packs for the lounge and the study, at £{{cost}} delivered.
validation:
  right:
    - files:
        order.json: '{"cost": {{cost}}.00, "packs": {{packs}}}'
  wrong:
    - name: orders by the old figure
      files:
        order.json: '{"packs": {{old_total}}, "cost": {{cost}}}'
