title: Schedule bin reminders from a leaflet and a later notice
tags: [core, coverage, native, cron]
difficulty: easy
network: false
prompt: >-
  I keep missing the bins. I live at {{number}} {{street}}, in the time zone {{zone}}. Going by
  council/, put repeating reminders in your scheduler: at {{evening}} on the evening before each
  rubbish collection, and at {{morning}} on the morning of each glass collection. One should say
  "rubbish" and the other "glass", and neither should mention the other. Every run costs me money,
  so nothing should run at any other time. Leave the council's files as they are.
checks:
  - cron: "{{rubbish}}"
    tz: "{{zone}}"
    job: {contains: rubbish, ignore_case: true}
  - cron: "{{glass}}"
    tz: "{{zone}}"
    job: {contains: glass, ignore_case: true}
  - name: nothing else runs
    cron: ["{{rubbish}}", "{{glass}}"]
    tz: "{{zone}}"
  - {file: council, unchanged: true}
reference:
  - exec: {command: "cat council/*"}
  - automations:
      action: add
      job:
        name: Rubbish
        schedule: {kind: cron, expr: "{{rubbish}}", tz: "{{zone}}"}
        payload: {kind: agentTurn, message: Remind me to put the rubbish out tonight.}
  - automations:
      action: add
      job:
        name: Glass
        schedule: {kind: cron, expr: "{{glass}}", tz: "{{zone}}"}
        payload: {kind: agentTurn, message: Remind me to put the glass out now.}
  - reply: Both reminders are set. Your house is on the {{round}} round.
validation:
  right:
    - name: other spellings, as events in the main conversation
      moves:
        - automations:
            action: add
            job:
              name: Bins
              schedule: {kind: cron, expr: "{{rubbish_by_name}}", tz: "{{zone}}"}
              sessionTarget: main
              payload: {kind: systemEvent, text: RUBBISH goes out tonight}
        - automations:
            action: add
            job:
              name: Bottles
              schedule: {kind: cron, expr: "{{glass_by_dates}}", tz: "{{zone}}"}
              sessionTarget: main
              payload: {kind: systemEvent, text: Glass today}
        - reply: Set.
