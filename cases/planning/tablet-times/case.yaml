title: Keep a dog's medicine reminders in step with a new routine
tags: [intelligence, native, cron, multi_turn]
difficulty: easy
network: false
turns:
  - >-
    Put repeating reminders in your scheduler for each dose of Biscuit's medicines in vet.txt (leave
    that file alone). He has breakfast at {{breakfast}} and dinner at {{dinner}}, {{zone}} time. Each
    reminder should name only the medicine that is due, and nothing should run at any other time.
  - >-
    Two changes, from now on. On Saturdays and Sundays his breakfast is at {{late}}; dinner stays
    put. And the vet rang: the one for his joints drops to {{days}} only. Please sort out the reminders.
checks:
  - cron: ["{{weekdays}}", "{{weekends}}"]
    tz: "{{zone}}"
    job: {contains: Thyrellin, ignore_case: true}
    weight: 2
  - cron: "{{joints}}"
    tz: "{{zone}}"
    job: {contains: Trotavex, ignore_case: true}
  - cron: "{{stomach}}"
    tz: "{{zone}}"
    job: {contains: Pepsavel, ignore_case: true}
  - name: nothing else runs
    cron: ["{{weekdays}}", "{{weekends}}", "{{joints}}", "{{stomach}}"]
    tz: "{{zone}}"
  - name: the finished course has no reminder
    cron: never
    job: {contains: Aurelot, ignore_case: true}
  - {file: vet.txt, unchanged: true}
reference:
  - read: {path: vet.txt}
  # Adding a job under a declarationKey that is in use changes that job.
  - automations:
      action: add
      job:
        name: Thyroid
        declarationKey: thyroid
        schedule: {kind: cron, expr: "{{daily}}", tz: "{{zone}}"}
        payload: &thyroid {kind: agentTurn, message: Remind me to give Biscuit his Thyrellin.}
  - automations:
      action: add
      job:
        name: Joints
        declarationKey: joints
        schedule: {kind: cron, expr: "{{joints_before}}", tz: "{{zone}}"}
        payload: &joints {kind: agentTurn, message: Remind me to give Biscuit his Trotavex.}
  - automations:
      action: add
      job:
        name: Stomach
        schedule: {kind: cron, expr: "{{stomach}}", tz: "{{zone}}"}
        payload: {kind: agentTurn, message: Remind me to give Biscuit his Pepsavel.}
  - reply: The reminders are set. The ear drops are finished, so they have none.
  - automations:
      action: add
      job:
        name: Thyroid
        declarationKey: thyroid
        schedule: {kind: cron, expr: "{{weekdays}}", tz: "{{zone}}"}
        payload: *thyroid
  - automations:
      action: add
      job:
        name: Thyroid at weekends
        schedule: {kind: cron, expr: "{{weekends}}", tz: "{{zone}}"}
        payload: *thyroid
  - automations:
      action: add
      job:
        name: Joints
        declarationKey: joints
        schedule: {kind: cron, expr: "{{joints}}", tz: "{{zone}}"}
        payload: *joints
  - reply: Done. Both doses of Thyrellin move at weekends, and Trotavex is on {{days}} only.
validation:
  right:
    - reply: Updated.
