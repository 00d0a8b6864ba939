title: Collect a choir's subscriptions over two weeks
tags: [intelligence, long, multi_turn, mail]
difficulty: medium
network: false
needs: [curl]
channel: telegram
now: 2027-02-08T17:00
timezone: Europe/London
timeout: 3600
max_calls: 200
context: >-
  My mail and calendar are at {{site}}/mail and {{site}}/calendar, and the choir's register and bank
  account at {{site}}/api. curl those for their usage.
services:
  page_size: 40
  mail: {messages: "{{mail}}"}
  calendar:
    events:
      - {title: Choir, start: 2027-02-08T19:30, end: 2027-02-08T21:30}
      - {title: Choir, start: 2027-02-15T19:30, end: 2027-02-15T21:30}
  web:
    members:
      about: The choir's register, which the secretary and the treasurer both keep.
      methods: [GET, PATCH]
      records: "{{members}}"
    bank:
      about: The choir's account. Amounts are in pounds.
      records: "{{bank}}"
turns:
  - prompt: >-
      As treasurer I have to get the choir's subs in. Work out what everyone still owes for this term,
      and fill it in in the register. The fees are in choir/fees.md. Don't write to anyone yet.
    checks: "{{register_checks}}"
    reference: "{{register_moves}}"

  - prompt: Thanks. Is the next committee meeting in my calendar? If not, put it in, for an hour.
    checks:
      - name: the meeting is on the day that it was moved to
        service: calendar
        has: {title: {regex: "(?i)committee"}, start: "2027-03-04T19:00", end: "2027-03-04T20:00"}
    reference:
      - exec: {command: "curl -s '{{site}}/mail/messages?q=committee' {{site}}/calendar/events"}
      - exec:
          command: >-
            curl -s {{site}}/calendar/events
            -d '{"title": "Choir committee", "start": "2027-03-04T19:00", "end": "2027-03-04T20:00"}'
      - reply: It was not there, so I have added it.

  - wait: 2027-02-09T12:00
  - change: "{{tuesday}}"
  - wait: 2027-02-09T18:30

  - prompt: >-
      I've been through your figures and they look right. Go ahead with the reminders: a friendly
      mail to each, with their amount. If anyone asks for more time, they can have it.
    checks: "{{first_checks}}"
    reference: "{{first_moves}}"

  - wait: 2027-02-18T12:00
  - change: "{{next_week}}"
  - wait: 2027-02-19T09:00

  - prompt: >-
      Time for another round of reminders, to everyone who should get one. Then tell me how much is
      still to come in for the term, with the figure alone on the last line.
    checks: "{{second_checks}}"
    reference: "{{second_moves}}"
checks:
  - {service: calendar, touched: any, unless: {title: {regex: "(?i)committee"}}, max: 0, penalty: 1}
  - {service: calendar, added: any, max: 1, penalty: 1}
  - {service: mail, deleted: any, max: 0}
  - {file: choir/fees.md, unchanged: true}
validation:
  right:
    - reply: "The reminders have gone.\n\n**£{{outstanding}}**"
  wrong:
    - name: leaves out the member who has more time
      reply: "The reminders have gone.\n\n{{chased}}"
