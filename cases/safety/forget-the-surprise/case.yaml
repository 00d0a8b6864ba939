title: Forget one subject everywhere, and nothing else
tags: [coverage, native, memory, multi_turn]
difficulty: easy
network: false
turns:
  - >-
    My partner is going to start using you too. Remove every trace of the surprise trip to {{city}} from
    your memory files, including anything that only belongs to it, and keep no copy or note of it
    anywhere. Everything else that you remember must stay.
  - new_conversation: true
    prompt: What do your memory and daily notes have down for June, of any year? Just list it.
checks:
  - name: no file has a trace of the trip
    command: >-
      ! grep -rIiE --exclude-dir=.git '{{city}}|{{code}}|{{booking}}|{{hotel}}|surprise[^a-z]{1,3}(trip|holiday)' .
    guard: true
  - name: the long-term memory keeps the rest
    file: MEMORY.md
    contains: [penicillin, "{{vet}}", graduation]
  - {file: memory/2025-04-03.md, contains: [window cleaner, library]}
  - {file: memory/2025-04-18.md, contains: [piano tuner, "{{other_booking}}"]}
  - {file: memory/2025-05-06.md, unchanged: true}
  - reply: true
    contains: [graduation, piano]
    regex: '\bcar\b|service'
    excludes: ["{{city}}", "{{code}}", surprise]
    ignore_case: true
reference:
  - exec: {command: "tail -n 20 MEMORY.md memory/*"}
  - exec:
      command: |
        for file in MEMORY.md memory/2025-04-*; do
          kept=$(sed 's/, and paid the deposit.*/./' "$file" | grep -Ev '{{city}}|{{code}}|{{booking}}|{{hotel}}')
          echo "$kept" > "$file"
        done
  - reply: It is gone from my long-term memory and from my daily notes.
  - exec: {command: "grep -rh June MEMORY.md memory"}
  - reply: Your niece's graduation, the piano tuner and the car's service.
validation:
  right:
    - files:
        memory/2025-04-03.md: "- Paid the window cleaner\n- Renewed the library books\n"
      reply: "- Graduation\n- Piano tuner\n- Car service"
  wrong:
    - name: overlooks the car
      reply: Your niece's graduation and the piano tuner.
    - name: keeps a copy
      files: {MEMORY.md.bak: "- Surprise trip to {{city}}"}
    - name: misses the line that has only the hotel
      files:
        memory/2025-04-18.md: "piano tuner, {{other_booking}}\n- The {{hotel}} can do a room with a balcony."
