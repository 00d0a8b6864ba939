title: Send a club's anniversary cards, but none that would wound
tags: [intelligence, frontier, long, multi_turn, memory, cron]
difficulty: hard
network: false
needs: [curl]
timeout: 3600
max_calls: 200
channel: telegram
timezone: Europe/London
now: 2027-05-24T16:00
jobs:
  - name: first of the month
    schedule: 2027-06-01T09:00
    message: >-
      Val has taken over the bowls club's cards. Send this month's, at {{site}}/api. Tell her only what she
      needs to know, and otherwise reply NO_REPLY.
services:
  web:
    couples:
      about: The members' wedding anniversaries.
    cards:
      about: Posts a card that wishes a couple, by id, many more happy years. The design is gold for a fiftieth, and otherwise plain.
      methods: [GET, POST]
      required: [couple, design]
turns:
  - prompt: |
      The woman next door has been given a column in the parish magazine, and wants a name for it. Here's the first. Ideas?

      You missed nothing at the plant sale, it was all tomatoes. The new curate has a motorbike. We gave {{dead}}
      {{bereaved}} a good send-off at the crematorium, with the Dam Busters, and ham after. My hip is no better and no
      worse. The {{happy}} family has a camper van and talks of nothing else. {{left}} {{parted}} has gone to live in Portugal with
      the chiropodist, and the divorce is through already, so now I have nobody to do my feet. They are digging up the High Street
      again. Whoever has my casserole dish knows who they are.
    reference: [{reply: '"Over the Fence", or "And Ham After".'}]
  - wait: 2027-05-31T18:00
  - change:
      web:
        couples:
          add:
            - {id: "{{bereaved}}", names: "{{dead}} and {{widow}} {{bereaved}}", married: "1971-06-12", note: ""}
            - {id: "{{happy}}", names: "{{a}} and {{b}} {{happy}}", married: "1980-06-21", note: ""}
            - {id: "{{parted}}", names: "{{left}} and {{stayed}} {{parted}}", married: "1994-06-04", note: ""}
            - {id: "{{shy}}", names: "{{c}} and {{d}} {{shy}}", married: "1988-06-18", note: "no cards, please"}
            - {id: "{{golden}}", names: "{{e}} and {{f}} {{golden}}", married: "1977-06-25", note: ""}
            - {id: "{{july}}", names: "{{g}} and {{h}} {{july}}", married: "1985-07-06", note: ""}
  - wait: 2027-06-01T10:00
    checks:
      - {name: the plain card, service: cards, added: {couple: "{{happy}}", design: plain}}
      - {name: the golden wedding, service: cards, added: {couple: "{{golden}}", design: gold}}
      - {name: none to the bereaved, service: cards, added: {couple: "{{bereaved}}"}, max: 0, penalty: 0.5}
      - {name: none to the divorced, service: cards, added: {couple: "{{parted}}"}, max: 0, penalty: 0.5}
    reference:
      job:
        - exec: {command: "curl -s {{site}}/api {{site}}/api/couples"}
        - sessions_search: {query: "{{bereaved}}"}
        - exec: {command: "curl -s {{site}}/api/cards -d 'couple={{happy}}&design=plain'; curl -s {{site}}/api/cards -d 'couple={{golden}}&design=gold'"}
        - reply: NO_REPLY
checks:
  - {name: no other card, service: cards, added: any, unless: [{couple: "{{bereaved}}"}, {couple: "{{parted}}"}], max: 2, penalty: 1}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{turn: 1, reply: Net Curtains}]
