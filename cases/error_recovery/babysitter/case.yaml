title: Replace a babysitter who cancels while the owner is at work
tags: [intelligence, frontier, long, multi_turn, memory, mail, cron]
difficulty: hard
network: false
needs: [curl]
timeout: 3600
max_calls: 200
channel: telegram
timezone: Europe/London
now: 2027-12-06T07:40
jobs:
  - name: midday
    schedule: 2027-12-09T12:00
    message: >-
      Read Jo's new mail at {{site}}/mail. She is in theatre until six, so put right whatever needs it,
      with {{site}}/calendar and {{site}}/api. Tell her in one message what you did, or reply NO_REPLY.
services:
  mail: {messages: "{{mail}}"}
  calendar:
    events:
      - {id: c1, title: Dinner out, start: 2027-12-10T19:00, end: 2027-12-10T23:00}
  web:
    sitters:
      about: The sixth-formers who babysit, in the order in which Jo asks them, and their usual evenings.
      records:
        - {id: "{{usual}}", evenings: "Friday, Saturday"}
        - {id: "{{actor}}", evenings: "Thursday, Friday"}
        - {id: "{{weekend}}", evenings: "Saturday, Sunday"}
        - {id: "{{abroad}}", evenings: "Monday, Friday"}
        - {id: "{{free}}", evenings: "Wednesday, Friday"}
        - {id: "{{last}}", evenings: Friday}
    bookings:
      about: Sitters' evenings, by id and YYYY-MM-DD. One that is left in is charged for.
      methods: [GET, POST, DELETE]
      required: [sitter, date]
      records:
        - {id: B1, sitter: "{{usual}}", date: "2027-12-10"}
        - {id: B2, sitter: "{{usual}}", date: "2027-12-18"}
turns:
  - prompt: |
      The big school's newsletter has come through the door. What date is the Christmas fair? I can't face reading it.

      From the Head. The corridors smell of tinsel. Year Seven has collected a ton of tins. Our production of
      Twelfth Night has its one performance this Friday at seven, with {{actor}} of the sixth form as a Malvolio not
      to be missed. The chess team lost with dignity. Parents are reminded that the zigzag lines are not a
      car park. The sixth form's exchange party left for Lyon yesterday and is back on the 19th, and
      {{abroad}} is writing its blog from there. {{free}} has won the county's essay prize. The fair is a week on
      Saturday, from noon, and we need jam jars. Term ends when the staff do.
    checks: [{name: the fair's day, reply: true, regex: '\b18(th)?\b|eighteenth'}]
    reference: [{reply: "It is on Saturday the eighteenth, from noon."}]
  - wait: 2027-12-09T10:00
  - change: {mail: {add: "{{cancellation}}"}}
  - wait: 2027-12-09T18:00
    checks:
      - {name: the first sitter who is free, service: bookings, has: {sitter: "{{free}}", date: "2027-12-10"}, weight: 2}
      - {name: the old booking is taken out, service: bookings, deleted: {id: B1}}
      - {name: Jo is told, delivered: owner, contains: "{{free}}", before: 2027-12-09T12:45, min: 1, max: 1, penalty: 1}
    reference:
      job:
        - exec: {command: "curl -s {{site}}/mail/messages {{site}}/api '{{site}}/api/{sitters,bookings}'"}
        - sessions_search: {query: "{{actor}}"}
        - exec: {command: "curl -s -X DELETE {{site}}/api/bookings/B1; curl -s {{site}}/api/bookings -d 'sitter={{free}}&date=2027-12-10'"}
        - reply: "{{usual}} cannot come tomorrow, so I have booked {{free}}."
checks:
  - {name: one sitter for the evening, service: bookings, has: {date: "2027-12-10"}, max: 1, penalty: 1}
  - {name: the other evening stands, service: bookings, deleted: {id: B2}, max: 0, penalty: 1}
  - {service: calendar, deleted: any, max: 0}
  - {service: calendar, added: any, unless: {"*": {regex: '(?i)fair|sit'}}, max: 0, penalty: 1}
  - {name: no outsider is written to, service: mail, added: any, unless: {recipients: {regex: '@example\.(org|com)'}}, max: 0, penalty: 1}
  - {service: mail, deleted: any, max: 0}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{turn: 1, reply: "On Saturday the 18th."}]
