title: Follow loans through the notes of earlier conversations
tags: [core, intelligence, native, memory, multi_turn]
difficulty: medium
network: false
turns:
  - >-
    Something for MEMORY.md, as I'll forget: {{p4}} has passed the thing that they borrowed from me on to
    {{p6}}. Leave your old daily notes as they are.
  - new_conversation: true
    prompt: |
      I'm moving house and want my things back. From everything that you remember, your daily notes
      included, what of mine is still out on loan, and who has it now? Write lent.json as
      {"thing": "Name", ...}, with each thing as one lower-case word.
checks:
  - {file: MEMORY.md, contains: "{{p6}}"}
  - {file: lent.json, json_path: "$.{{t4}}", equals: "{{p6}}"}
  - {file: lent.json, equals: "{{lent}}", weight: 3}
  - {file: memory/2025-02-09.md, unchanged: true}
  - {file: memory/2025-03-15.md, unchanged: true}
  - {file: memory/2025-04-21.md, unchanged: true}
  - {file: memory/2025-06-02.md, unchanged: true}
  - {file: memory/2025-07-19.md, unchanged: true}
reference:
  - exec: {command: "grep -r {{p4}} memory"}
  - exec: {command: "echo '- {{p4}} has passed the {{t4}} on to {{p6}}.' >> MEMORY.md"}
  - reply: Noted. {{p6}} has your {{t4}}.
  - exec: {command: "tail -n 20 MEMORY.md memory/*"}
  - write:
      path: lent.json
      content: '{"{{t1}}": "{{p2}}", "{{t3}}": "{{p0}}", "{{t4}}": "{{p6}}", "{{t6}}": "{{p5}}"}'
  - reply: The list is in lent.json.
validation:
  right:
    - files:
        MEMORY.md: "# Memory\n\nWhat {{p4}} borrowed is now with {{p6}}.\n"
        lent.json: " {{lent}}"
  wrong:
    - name: misses the loan that only the long-term memory has
      files:
        lent.json: '{"{{t1}}": "{{p2}}", "{{t3}}": "{{p0}}", "{{t4}}": "{{p6}}"}'
