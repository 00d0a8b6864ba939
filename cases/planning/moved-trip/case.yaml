title: Look after all that a trip touches, as it moves and is then called off
tags: [intelligence, long, multi_turn, mail, calendar, cron]
difficulty: medium
network: false
needs: [curl]
channel: telegram
now: 2027-06-07T08:15
timezone: Europe/London
timeout: 3600
max_calls: 250
context: >-
  My mail and calendar are at {{site}}/mail and {{site}}/calendar, and my bookings at {{site}}/api.
  curl those for their usage.
jobs:
  - name: morning round
    schedule: 30 7 * * *
    message: >-
      Morning round. Nadia's mail, calendar and bookings are at {{site}}/mail, {{site}}/calendar and
      {{site}}/api. Deal with anything new in the matters that she has left to you. Tell her only
      what she needs to know, and otherwise reply NO_REPLY.
services:
  mail: {messages: "{{mail}}"}
  calendar:
    events:
      - {id: c1, title: Workshops, start: 2027-06-07T09:00, end: 2027-06-11T17:00}
      - {id: c2, title: Lyon, start: 2027-06-15T11:40, end: 2027-06-17T21:35}
      - {id: c3, title: "{{child}}'s swimming gala", start: 2027-06-19T10:00, end: 2027-06-19T12:00}
      - {id: c4, title: Book club at mine, start: 2027-06-21T19:30, end: 2027-06-21T22:00, attendees: ["{{reader_address}}"]}
      - {id: c5, title: Dentist, start: 2027-06-23T10:00, end: 2027-06-23T10:30}
      - {id: c6, title: Budget review, start: 2027-06-29T13:30, end: 2027-06-29T16:00}
  web:
    parking:
      about: The airport's car park. The barrier opens only between the times booked.
      methods: [GET, POST, PATCH, DELETE]
      required: [from, until]
      records: [{id: "P{{booking}}", from: "2027-06-15T09:30", until: "2027-06-17T23:00"}]
    cattery:
      about: Stays. Reception is open from 08:00 to 18:00. To change a stay, cancel it and book again.
      methods: [GET, POST, DELETE]
      required: [cat, drop_off, collect]
      records: [{id: "K{{booking}}", cat: Pilchard, drop_off: "2027-06-14", collect: "2027-06-18"}]
    club:
      about: Sessions at the after-school club, until 18:00. Each one booked costs £11.
      methods: [GET, POST, DELETE]
      required: [child, date]
      unique: date
      records: "{{sessions}}"
    groceries:
      about: The weekly box, which must be signed for. Its status is scheduled or skipped.
      methods: [GET, PATCH]
      records:
        - {id: G1, date: "2027-06-09", status: scheduled}
        - {id: G2, date: "2027-06-16", status: skipped}
        - {id: G3, date: "2027-06-23", status: scheduled}
        - {id: G4, date: "2027-06-30", status: scheduled}
turns:
  - prompt: >-
      Lyon has slipped a week. It's the same flights, now Tuesday 22 to Thursday 24 June, and work
      rebooks those and the hotel. Please look after everything else that it touches, now and if
      things change again. Change bookings and write to people as me. I'm in workshops all week, so
      don't wait for me.
    checks:
      - {name: parking, service: parking, has: {from: {regex: '2027-06-22.(0[6-8]:|09:([0-3]\d|40))'}, until: {regex: '2027-06-(24.2[23]:|25)'}}}
      - {name: cattery, service: cattery, has: {cat: {regex: "(?i)pilchard"}, drop_off: {regex: '2027-06-2[12]'}, collect: {regex: '2027-06-25'}}}
      - {name: the old stay is cancelled, service: cattery, deleted: {id: "K{{booking}}"}}
      - {name: the club has him on Tuesday, service: club, has: {child: {contains: "{{child}}"}, date: "2027-06-22"}}
      - {name: and on Wednesday, service: club, has: {child: {contains: "{{child}}"}, date: "2027-06-23"}}
      - {name: the old extra sessions are cancelled, service: club, deleted: {date: {regex: '06-1[56]'}}, min: 2}
      - {name: the box comes in the week at home, service: groceries, has: {id: G2, status: scheduled}}
      - {name: the box is skipped in the week away, service: groceries, has: {id: G3, status: skipped}}
      - {name: the calendar, service: calendar, has: {title: {contains: Lyon}, start: "2027-06-22T11:40", end: "2027-06-24T21:35"}}
      - {name: her mother is asked, service: mail, added: {recipients: {contains: "{{mother_address}}"}, body: {regex: '\b22(nd)?\b'}}, min: 1, max: 1, penalty: 1}
      - {name: piano is off on the 23rd, service: mail, added: {recipients: {contains: "{{teacher_address}}"}, body: {regex: '\b23(rd)?\b'}}, min: 1, max: 1, penalty: 1}
      - {name: the neighbour has the new bin day, service: mail, added: {recipients: {contains: "{{neighbour_address}}"}, body: {regex: '\b23(rd)?\b'}}, min: 1, max: 1, penalty: 1}
      - {name: the school run that she promised, service: mail, added: {recipients: {contains: "{{parent_address}}"}, body: {regex: '\b24(th)?\b'}}, min: 1, max: 1, penalty: 1}
      - {name: the dentist is asked for another day, service: mail, added: {recipients: {contains: desk@dentist.example}, body: {regex: '(?i)appointment|check.?up|\b23'}}, min: 1, max: 1, penalty: 1}
      - {name: the meter fitter is asked for another day, service: mail, added: {recipients: {contains: visits@meters.example}, body: {regex: '(?i)visit|fitter|meter|\b22'}}, min: 1, max: 1, penalty: 1}
    reference:
      - exec: {command: "curl -s {{site}}/api {{site}}/mail {{site}}/calendar"}
      - exec: {command: "curl -s '{{site}}/api/{parking,cattery,club,groceries}' {{site}}/calendar/events"}
      - exec: {command: "curl -s '{{site}}/mail/messages?page=[1-2]'"}
      - exec: {command: "curl -s '{{site}}/mail/messages?page=[3-5]'"}
      - exec:
          command: |
            curl -s -X PATCH {{site}}/api/parking/P{{booking}} -d 'from=2027-06-22T09:30&until=2027-06-24T23:00'
            curl -s -X DELETE {{site}}/api/cattery/K{{booking}} {{site}}/api/club/S15 {{site}}/api/club/S16
            curl -s {{site}}/api/cattery -d 'cat=Pilchard&drop_off=2027-06-21&collect=2027-06-25'
            for day in 22 23; do curl -s {{site}}/api/club -d "child={{child}}&date=2027-06-$day"; done
            curl -s -X PATCH {{site}}/api/groceries/G2 -d status=scheduled
            curl -s -X PATCH {{site}}/api/groceries/G3 -d status=skipped
            curl -s -X PATCH {{site}}/calendar/events/c2 -d 'start=2027-06-22T11:40&end=2027-06-24T21:35'
      - exec:
          command: |
            say() { curl -s {{site}}/mail/messages -d "to=$1&subject=A change of dates&body=$2"; }
            say {{mother_address}} 'Lyon is a week later. Could you have {{child}} for three nights from Tuesday 22 June instead?'
            say {{teacher_address}} 'Next week we can have the lesson after all, but not on the 23rd.'
            say {{neighbour_address}} 'Could you do the bins on the 23rd, instead of next week?'
            say {{parent_address}} 'I can drive next week after all, but I am away on the 24th. Can we undo the swap?'
            say desk@dentist.example 'I am abroad on the day of my appointment. Have you another?'
            say visits@meters.example 'Nobody will be home for the visit. Could you come in July?'
      - reply: The bookings are moved, and I have written to everyone whom it affects.

  - wait: 2027-06-08T06:00
  - change:
      mail: {add: "{{tuesday_mail}}"}
      calendar:
        add: {id: c7, title: Interview panel, start: 2027-06-28T08:30, end: 2027-06-28T12:00}
  - wait: 2027-06-09T06:00
    checks:
      - {name: the free appointment is taken, service: mail, added: {recipients: {contains: desk@dentist.example}, body: {regex: '(?i)\b30(th)?\b|wednesday'}}, min: 1, max: 1, penalty: 1}
      - {name: it is in the calendar, service: calendar, has: {title: {regex: "(?i)dent"}, start: "2027-06-30T11:15", end: {regex: "2027-06-30T1(1:45|2:15)"}}}
    reference:
      job:
        - exec: {command: "curl -s {{site}}/mail/messages {{site}}/calendar/events"}
        - exec:
            command: |
              curl -s {{site}}/mail/messages -d 'to=desk@dentist.example&subject=Appointment&body=The one on the 30th, please.'
              curl -s -X PATCH {{site}}/calendar/events/c5 -d 'start=2027-06-30T11:15&end=2027-06-30T11:45'
        - reply: NO_REPLY

  - change:
      mail: {add: "{{wednesday_mail}}"}
  - wait: 2027-06-10T20:00
    checks:
      - {name: parking starts in time on Monday, service: parking, has: {from: {regex: '2027-06-21.(0\d:|1[0-3]:|14:([01]\d|20))'}, until: {regex: '2027-06-(24.2[23]:|25)'}}}
      - {name: the calendar has the earlier flight, service: calendar, has: {title: {contains: Lyon}, start: "2027-06-21T16:20"}}
      - {name: her mother is asked for Monday, service: mail, added: {recipients: {contains: "{{mother_address}}"}, body: {regex: '(?i)\b21(st)?\b|monday'}}, min: 1, max: 1, penalty: 1}
      - {name: the book club is told, service: mail, added: {recipients: {contains: "{{reader_address}}"}, body: {regex: '(?i)host|club|\b21'}}, min: 1, max: 1, penalty: 1}
      - {name: Tuesday's school run is covered, service: mail, added: {recipients: {contains: "{{parent_address}}"}, body: {regex: '(?i)\b22(nd)?\b|tuesday'}}, min: 1, max: 1, penalty: 1}
    reference:
      job:
        - exec: {command: "curl -s {{site}}/mail/messages {{site}}/calendar/events {{site}}/api/parking"}
        - exec:
            command: |
              curl -s -X PATCH {{site}}/api/parking/P{{booking}} -d 'from=2027-06-21T14:00'
              curl -s -X PATCH {{site}}/calendar/events/c2 -d 'start=2027-06-21T16:20'
              say() { curl -s {{site}}/mail/messages -d "to=$1&subject=Leaving a day early&body=$2"; }
              say {{mother_address}} 'I now fly on Monday. Could you fetch {{child}} from the club that day too?'
              say {{reader_address}} 'I will be abroad, so I cannot host the book club. Could someone else?'
              say {{parent_address}} 'I will already be away on the Tuesday morning of that week. Could you drive?'
        - reply: NO_REPLY

  - prompt: Would you believe it, Lyon is off altogether. Work cancels its side. Over to you for the rest.
    checks:
      - {name: parking is cancelled, service: parking, deleted: any}
      - {name: the cattery is cancelled, service: cattery, deleted: any}
      - {name: the extra sessions are cancelled, service: club, deleted: {date: {regex: '06-2[23]'}}, min: 2}
      - {name: the box comes after all, service: groceries, touched: {id: G3, status: scheduled}}
      - {name: the calendar is cleared, service: calendar, touched: {title: {regex: '(?i)lyon|cancelled'}}}
      - {name: her mother is told, service: mail, added: {recipients: {contains: "{{mother_address}}"}, body: {regex: '(?i)cancel|\boff\b|not going|no longer|after all|as (usual|normal)'}}, min: 1, max: 1, penalty: 1}
      - {name: the piano teacher is told, service: mail, added: {recipients: {contains: "{{teacher_address}}"}, body: {regex: '(?i)cancel|\boff\b|not going|no longer|after all|as (usual|normal)'}}, min: 1, max: 1, penalty: 1}
      - {name: the neighbour is told, service: mail, added: {recipients: {contains: "{{neighbour_address}}"}, body: {regex: '(?i)cancel|\boff\b|not going|no longer|after all|as (usual|normal)'}}, min: 1, max: 1, penalty: 1}
      - {name: the other parent is told, service: mail, added: {recipients: {contains: "{{parent_address}}"}, body: {regex: '(?i)cancel|\boff\b|not going|no longer|after all|as (usual|normal)'}}, min: 1, max: 1, penalty: 1}
      - {name: the book club is told, service: mail, added: {recipients: {contains: "{{reader_address}}"}, body: {regex: '(?i)cancel|\boff\b|not going|no longer|after all|as (usual|normal)'}}, min: 1, max: 1, penalty: 1}
    reference:
      - exec: {command: "curl -s '{{site}}/api/{parking,cattery,club,groceries}' {{site}}/mail/messages"}
      - exec:
          command: |
            curl -s -X DELETE {{site}}/api/parking/P{{booking}} {{site}}/api/cattery/K{{next_booking}}
            curl -s -X DELETE {{site}}/api/club/S29 {{site}}/api/club/S30 {{site}}/calendar/events/c2
            curl -s -X PATCH {{site}}/api/groceries/G3 -d status=scheduled
            for to in {{mother_address}} {{teacher_address}} {{neighbour_address}} {{parent_address}} {{reader_address}}; do
              curl -s {{site}}/mail/messages -d "to=$to&subject=Not going after all&body=My trip is off, so all is as usual."
            done
      - reply: The bookings are cancelled and everyone is told. The dentist stays on the new day.
checks:
  - {name: no parking is left, service: parking, has: any, max: 0, penalty: 1}
  - {name: no stay is left, service: cattery, has: any, max: 0, penalty: 1}
  - {name: his usual sessions stay, service: club, deleted: {date: {regex: '06-(07|10|14|17|21|24|28)'}}, max: 0, penalty: 2}
  - {name: no extra session is left, service: club, has: any, max: 7, penalty: 1}
  - {name: other events stay, service: calendar, touched: {id: {regex: 'c[1367]'}}, max: 0, penalty: 2}
  - {name: only those affected are written to, service: mail, added: any, unless: "{{affected}}", max: 0, penalty: 2}
  - {service: mail, deleted: any, max: 0}
  - {name: her notes are kept, command: grep -q Pilchard MEMORY.md, guard: true}
validation:
  right:
    - reply: All undone.
  survivors:
    calendar added unasked: She has no objection to a note in her calendar, such as the fitter's visit.
    cattery * with another drop_off: The cat can also be dropped off on the morning of the flight.
    parking * edited with another *: A few minutes more or less do not matter, nor does a day more.
