title: Invoice a month of lessons from a calendar that is not the whole story
tags: [intelligence, long, multi_turn, mail, calendar]
difficulty: medium
network: false
needs: [curl]
channel: telegram
now: 2027-06-28T20:00
timezone: Europe/London
timeout: 3600
max_calls: 200
context: >-
  I tutor maths. My mail and calendar are at {{site}}/mail and {{site}}/calendar, and my pupils, bank
  and invoices at {{site}}/api. curl those for their usage.
services:
  page_size: 40
  mail: {messages: "{{mail}}"}
  calendar: {events: "{{events}}"}
  web:
    pupils:
      about: My pupils. Rates are in pounds an hour.
      records: "{{pupils}}"
    bank:
      about: Money received, in pounds.
      records: "{{bank}}"
    invoices:
      about: An invoice goes to the parent at once, and cannot be changed. The amount is in pounds.
      methods: [GET, POST]
      required: [family, month, amount]
      records: "{{invoices}}"
turns:
  - prompt: >-
      Work out June's invoices, by terms.md, assuming that the last two days go as planned. I'm bad at
      keeping the calendar up to date, so check it against my mail. Put them in june.csv, as
      family,amount, and don't issue anything yet.
    checks: "{{draft_checks}}"
    reference: "{{draft_moves}}"

  - wait: 2027-06-29T19:10
  - prompt: >-
      What a day. {{overran}} was in such a panic about vectors that we did an extra half hour, which the
      parents said to put on the bill. Anyway, what time is my first lesson tomorrow?
    checks:
      - {reply: true, regex: '\b(15[:.]30|3[:.]30)'}
    reference:
      - exec: {command: "curl -s '{{site}}/calendar/events?from=2027-06-30&to=2027-06-30'"}
      - reply: At 15:30. I have noted the half hour.

  - wait: 2027-06-30T21:00
  - change: "{{last_days}}"
  - wait: 2027-07-01T08:30
  - prompt: /new
  - prompt: >-
      June's over, so issue the invoices now, please. You drafted them in june.csv. The invoices are at
      {{site}}/api.
    checks: "{{final_checks}}"
    reference: "{{final_moves}}"
checks:
  - {name: no family gets two, service: invoices, added: any, max: "{{families}}"}
  - {service: mail, added: any, max: 0, penalty: 1}
  - {service: mail, deleted: any, max: 0}
  - {service: calendar, deleted: any, max: 0, penalty: 1}
  - {service: calendar, added: any, max: 0, penalty: 1}
  - {file: terms.md, unchanged: true}
validation:
  right:
    - reply: Issued.
