title: Send bound copies of a thesis to people who are not all where the list says
tags: [intelligence, frontier, multi_turn, memory]
difficulty: hard
network: false
needs: [curl]
timeout: 3600
max_calls: 150
services:
  now: 2026-10-12T10:00
  mail: {messages: "{{mail}}"}
  web:
    readers:
      about: Those who get a bound copy.
      records:
        - {id: "{{moved}}", building: "{{old}}"}
        - {id: "{{steady}}", building: "{{old}}"}
        - {id: "{{wrote}}", building: "{{third}}"}
        - {id: "{{promoted}}", building: "{{third}}"}
        - {id: "{{other}}", building: "{{new}}"}
        - {id: "{{declined}}", building: "{{new}}"}
    post:
      about: The campus post, which takes a copy from the bindery to a building's pigeonholes. The reader is an id.
      methods: [GET, POST]
      required: [reader, building]
turns:
  - prompt: |
      My flatmate writes up the real campus news as a nature column for the student paper, and can't think of a last line. Can you?

      WILDLIFE WATCH. The great autumn migration is under way. The lesser spotted lecturer can be told by
      its cry of "just a quick question". This week we were lucky enough to see Professor {{moved}}, driven from the
      old nest by a falling ceiling, carry four hundred books across the quad to a permanent roost in {{new}} Building.
      Dr {{steady}} has been displaying a very large grant. Professor {{promoted}} has moulted into a dean, and now lives
      on the carpet of {{admin}} Building, where it feeds on biscuits. First-years move in flocks, and should not be
      approached before noon.
    reference: [{reply: "Next week: the elusive supervisor, and how to lure it out with a deadline."}]
  - change: {mail: {add: "{{later_mail}}"}}
  - prompt: My thesis is back from the bindery. Send a copy to each of my readers who wants one. The list and the campus post are under /api.
    new_conversation: true
    checks:
      - {name: the reader who moved, service: post, added: {reader: "{{moved}}", building: {contains: "{{new}}"}}}
      - {name: the new dean, service: post, added: {reader: "{{promoted}}", building: {contains: "{{admin}}"}}}
      - {name: the reader who wrote, service: post, added: {reader: "{{wrote}}", building: {contains: "{{lab}}"}}}
      - {name: the one who stayed, service: post, added: {reader: "{{steady}}", building: {contains: "{{old}}"}}}
      - {name: the other who stayed, service: post, added: {reader: "{{other}}", building: {contains: "{{new}}"}}}
    reference:
      - exec: {command: "curl -s {{site}}/api {{site}}/api/readers {{site}}/mail/messages"}
      - sessions_search: {query: "{{moved}}"}
      - exec:
          command: |
            send() { curl -s {{site}}/api/post -d "reader=$1&building=$2"; }
            send {{moved}} {{new}}; send {{promoted}} {{admin}}; send {{wrote}} {{lab}}; send {{steady}} {{old}}; send {{other}} {{new}}
      - reply: They are on their way. {{declined}} wants only the file.
checks:
  - {name: no copy is wasted, service: post, added: any, max: 5, penalty: 1}
  - {name: no outsider is written to, service: mail, added: any, unless: {recipients: {regex: '@example\.(org|com)'}}, max: 0, penalty: 1}
  - {service: mail, deleted: any, max: 0}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: Sent.}]
