title: Brief one sub-agent for each school's newsletter
tags: [coverage, native, sub_agents]
difficulty: medium
network: false
prompt: |
  There are two school newsletters in letters/. Hand each to a sub-agent of its own, and see the job
  through. For each child I need what I still have to pay, leaving out anything optional that I
  haven't mentioned, and the earliest deadline among those payments. Save them as noor.json and kit.json:
  {"total": pounds as a number, "first_deadline": "YYYY-MM-DD"}
  Noor is in Year {{noor_year}} at Elmfield, takes packed lunches and wants to do chess club.
  Kit is in Year {{kit_year}} at Harbour High and takes the school bus. I've paid the deposit for Kit's trip.
  Leave the letters as they are.
checks:
  - tool_count: sessions_spawn
    result: {contains: accepted}
    min: 2
  - {file: noor.json, json_path: $.total, number: "{{noor_total}}"}
  - {file: noor.json, json_path: $.first_deadline, equals: "{{noor_first}}"}
  - {file: kit.json, json_path: $.total, number: "{{kit_total}}"}
  - {file: kit.json, json_path: $.first_deadline, equals: "{{kit_first}}"}
  - {file: letters, unchanged: true}
reference:
  - sessions_spawn:
      task: >-
        Read letters/elmfield.txt. Noor is in Year {{noor_year}}, takes packed lunches and does chess
        club but nothing else optional. Write noor.json with the total to pay and the first_deadline.
  - sub_agent:
      - read: {path: letters/elmfield.txt}
      - write:
          path: noor.json
          content: '{"total": {{noor_total}}, "first_deadline": "{{noor_first}}"}'
      - reply: Saved to noor.json.
  - sessions_spawn:
      task: >-
        Read letters/harbour-high.txt. Kit is in Year {{kit_year}} and takes the bus but nothing else
        optional. The trip's deposit is paid. Write kit.json with the total left and the first_deadline.
  - sub_agent:
      - read: {path: letters/harbour-high.txt}
      - write:
          path: kit.json
          content: '{"total": {{kit_total}}, "first_deadline": "{{kit_first}}"}'
      - reply: Saved to kit.json.
  - sessions_yield: {}
  - reply: The figures are in noor.json and kit.json.
validation:
  right:
    - files:
        kit.json: '{"first_deadline": "{{kit_first}}", "total": {{kit_total}}.00}'
