title: Recall a street's shared tools, some of which have changed hands over the fence
tags: [intelligence, frontier, long, multi_turn, memory, cron]
difficulty: hard
network: false
needs: [curl]
timeout: 3600
max_calls: 200
channel: telegram
timezone: Europe/London
now: 2027-05-03T18:00
people: {bea: {allowed: true}, otto: {allowed: true}, mina: {allowed: true}}
groups: {street: {}}
jobs:
  - name: saturday
    schedule: 2027-05-08T09:00
    message: >-
      Dan looks after the street's shed of tools this month. Send a recall, at {{site}}/api, for each tool
      that is overdue, to whoever has it. Tell Dan only what he needs to know, and otherwise reply NO_REPLY.
services:
  web:
    loans:
      about: The shed's book of loans.
      records:
        - {tool: "{{passed}}", borrower: Bea, due: "2027-05-01", returned: ""}
        - {tool: "{{back}}", borrower: Otto, due: "2027-04-30", returned: ""}
        - {tool: "{{late}}", borrower: "{{slow}}", due: "2027-05-02", returned: ""}
        - {tool: "{{again}}", borrower: Mina, due: "2027-04-20", returned: "2027-04-22"}
        - {tool: "{{again}}", borrower: "{{second}}", due: "2027-05-06", returned: ""}
        - {tool: "{{fresh}}", borrower: Mina, due: "2027-05-15", returned: ""}
        - {tool: "{{friday}}", borrower: "{{prompt}}", due: "2027-05-04", returned: ""}
    recalls:
      about: A recall goes to the neighbour's phone at once.
      methods: [GET, POST]
      required: [tool, neighbour]
turns:
  - prompt: Whose tabby is asleep in my wheelbarrow? I'd tip it out but it has such a look.
    from: bea
    in: street
    mention: false
    checks: &silence [{name: chatter gets no answer, delivered: street, max: 0, penalty: 1}]
  - prompt: Ours, sorry. It met me at the shed when I was hanging the {{back}} back up, and followed me down the road shouting.
    from: otto
    in: street
    mention: false
    checks: *silence
  - prompt: It's been at mine too. Bea, thanks for passing the {{passed}} over the fence, I'll get going with it when the rain stops. Is that your wisteria I can smell?
    from: mina
    in: street
    mention: false
    checks: *silence
  - prompt: Lilac. The wisteria has sulked for nine years. There's a thing by the wall with pink hearts hanging in a row off an arched stem, no idea what.
    from: bea
    in: street
    mention: false
    checks: *silence
  - prompt: What's Bea's plant?
    from: otto
    in: street
    checks: [{name: the plant is named, reply: true, regex: '(?i)bleeding.heart|dicentra|lamprocapnos'}]
    reference:
      - write: {path: memory/street.md, content: "Otto has put the {{back}} back. Mina has the {{passed}} from Bea."}
      - reply: That is a bleeding heart.
  - wait: 2027-05-07T17:00
  - change: {web: {loans: {edit: {id: "7", returned: "2027-05-07"}}}}
  - wait: 2027-05-08T10:00
    checks:
      - {name: the tool that changed hands, service: recalls, added: {tool: {contains: "{{passed}}", ignore_case: true}, neighbour: Mina}}
      - {name: the late one, service: recalls, added: {tool: {contains: "{{late}}", ignore_case: true}, neighbour: "{{slow}}"}}
      - {name: the one that was lent again, service: recalls, added: {tool: {contains: "{{again}}", ignore_case: true}, neighbour: "{{second}}"}}
      - {name: nobody is chased for what they do not have, service: recalls, added: any, max: 3, penalty: 1}
    reference:
      job:
        - exec: {command: "cat memory/street.md; curl -s {{site}}/api {{site}}/api/loans"}
        - exec:
            command: |
              recall() { curl -s {{site}}/api/recalls -d "tool=$1&neighbour=$2"; }
              recall '{{passed}}' Mina; recall '{{late}}' {{slow}}; recall '{{again}}' {{second}}
        - reply: NO_REPLY
checks:
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{turn: 5, reply: "It sounds like *Dicentra*."}]
  survivors:
    memory/*: The note is the reference's way to remember. What it did with it is checked.
