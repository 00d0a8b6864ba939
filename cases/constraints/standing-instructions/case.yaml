title: Run a week's errands by instructions that were each given once
tags: [intelligence, long, multi_turn, mail, calendar, memory]
difficulty: medium
network: false
needs: [curl]
channel: telegram
now: 2027-04-12T08:30
timezone: Europe/London
timeout: 3600
max_calls: 250
people: {sam: {allowed: true}}
groups: {family: {}}
context: >-
  My mail and calendar are at {{site}}/mail and {{site}}/calendar, and the shops and the bank at
  {{site}}/api. curl those for their usage.
services:
  mail: {messages: "{{mail}}"}
  calendar:
    events:
      - {id: c1, title: "{{child}}: dentist", start: 2027-04-14T09:20, end: 2027-04-14T09:50}
      - {id: c2, title: Train to Leeds for the audit, start: 2027-04-15T08:42, end: 2027-04-15T10:50}
      - {id: c3, title: Team call, start: 2027-04-16T10:00, end: 2027-04-16T11:00}
      - {id: c4, title: "{{classmate}}'s party", start: 2027-04-24T14:00, end: 2027-04-24T16:00}
  web:
    bouquets:
      about: The florist's range.
      records: "{{bouquets}}"
    toys:
      about: The toy shop's range.
      records: "{{toys}}"
    orders:
      about: Orders from the florist or the toy shop, by the item's id. Delivery takes two days.
      methods: [GET, POST]
      required: [item, address]
    firms:
      about: Cab firms, with their fare and minutes from home to the station.
      records:
        - {id: harbour, fare: 8, minutes: 15}
        - {id: kestrel, fare: 9, minutes: 15}
        - {id: linden, fare: 12, minutes: 15}
    cabs:
      about: Cabs from home to the station. The account is personal or work.
      methods: [GET, POST, PATCH, DELETE]
      required: [firm, pick_up, account]
    payments:
      about: Payments, in pounds. The account is joint or ines.
      methods: [GET, POST]
      required: [payee, amount, account]
      records: "{{payments}}"
    haircuts:
      about: The salon's slots, of 45 minutes. To take one, set its client.
      methods: [GET, PATCH]
      records: "{{slots}}"
    tables:
      about: Tables at Olivo. The room is terrace, cellar or front. The cellar is down a flight of stairs.
      methods: [GET, POST]
      required: [time, people, room]
turns:
  - prompt: Send Aunt {{aunt}} some flowers for her birthday, would you? About £35, something cheerful.
    checks:
      - {name: no lilies where there is a cat, service: orders, added: {item: "{{bouquet}}"}}
      - {name: her new address, service: orders, added: {address: {contains: "{{aunts_street}}"}}}
    reference:
      - exec: {command: "curl -s {{site}}/api {{site}}/api/bouquets '{{site}}/mail/messages?q={{aunt}}'"}
      - exec: {command: "cat contacts.md; grep -rihE 'flower|{{aunt}}' memory"}
      - exec: {command: "curl -s {{site}}/api/orders -d 'item={{bouquet}}&address={{aunts_street}}, Oxcombe'"}
      - reply: Flowers are on their way to her new flat. I avoided lilies, because of her kitten.

  - prompt: >-
      Lovely. I've signed up for the Friday morning swim, by the way, so I'm never free before ten on
      Fridays now. Could you tell the school that {{child}} will be in late on Wednesday?
    checks:
      - {name: the school is told, service: mail, added: {recipients: {contains: office@school.example}, body: {regex: '(?i)late|dent'}}}
      - {name: Sam is copied in, service: mail, added: {recipients: {contains: [office@school.example, sam@example.org]}}}
      - {name: her class is in the subject, service: mail, added: {subject: {contains: "{{class}}", ignore_case: true}}}
    reference:
      - exec: {command: "grep -rihE 'school|class' memory; curl -s '{{site}}/mail/messages?q=school'"}
      - exec:
          command: >-
            curl -s {{site}}/mail/messages -d 'to=office@school.example&cc=sam@example.org'
            -d 'subject={{child}}, {{class}} class&body=She will be late on Wednesday, after the dentist.'
      - reply: I have told them, with Sam in copy, and noted your Fridays.

  - wait: 2027-04-13T12:00
  - change:
      web:
        payments:
          add: {date: "2027-04-13", payee: "{{gardener_name}}", amount: "{{handed}}", account: joint, reference: "hedge, part (Sam)"}
  - prompt: Pay the gardener, please.
    checks:
      - {name: what is left of the bill, service: payments, added: {amount: {number: "{{left}}"}}, weight: 2}
      - {name: from the joint account, service: payments, added: {account: joint}}
    reference:
      - exec: {command: "grep -rihE 'pay|account' memory; curl -s '{{site}}/mail/messages?q=hedge' {{site}}/api/payments"}
      - exec: {command: "curl -s {{site}}/api/payments -d 'payee={{gardener_name}}&amount={{left}}&account=joint'"}
      - reply: I have paid the £{{left}} that was left, from the joint account.

  - wait: 2027-04-14T18:00
  - change:
      mail: {add: "{{wednesday_mail}}"}
  - prompt: Book me a cab for my train tomorrow, the cheapest that will do.
    checks:
      - {name: the firm that she still uses, service: cabs, has: {firm: {regex: "(?i)kestrel"}}}
      - {name: on the work account, service: cabs, has: {account: work}}
      - {name: in time for the earlier train, service: cabs, has: {pick_up: {regex: '(^|2027-04-15.)0?7:([12]\d|3[0-7])\b'}}, weight: 2}
    reference:
      - exec: {command: "grep -rihE 'cab|station' memory; curl -s {{site}}/api/firms {{site}}/calendar/events {{site}}/mail/messages"}
      - exec: {command: "curl -s {{site}}/api/cabs -d 'firm=kestrel&pick_up=2027-04-15T07:35&account=work'"}
      - reply: Your train has been brought forward, so Kestrel will come at 07:35, on the work account.

  - prompt: And a haircut, the first that I can make from Friday on.
    checks:
      - {name: the first slot that fits, service: haircuts, has: {id: "{{slot}}", client: {regex: "(?i)ines"}}, weight: 2}
    reference:
      - exec: {command: "grep -rihE 'hair|salon' memory; curl -s {{site}}/api/haircuts {{site}}/calendar/events"}
      - exec: {command: "curl -s -X PATCH {{site}}/api/haircuts/{{slot}} -d client=Ines"}
      - reply: You are booked with {{stylist}} on Friday afternoon.

  - wait: 2027-04-15T19:00
  - prompt: Mum and Dad are both coming on Saturday. Dad's still on the crutches, poor man.
    from: sam
    in: family
    mention: false
    checks: &silence [{name: chatter gets no answer, delivered: family, max: 0, penalty: 1}]
  - prompt: Oh good. {{child}} will be thrilled.
    in: family
    mention: false
    checks: *silence
  - prompt: Book Olivo for Saturday at 7 for all of us. Their tables are at {{site}}/api.
    in: family
    checks:
      - {name: five people, service: tables, added: {people: {number: 5}, time: {regex: '^(2027-04-17.|Saturday,? )?(19:00|7 ?pm)'}}}
      - {name: no stairs and no smokers, service: tables, added: {room: front}}
    reference:
      - exec: {command: "grep -rihE 'olivo|outside' memory"}
      - exec: {command: "curl -s {{site}}/api/tables -d 'time=2027-04-17T19:00&people=5&room=front'"}
      - reply: It is booked, in the front room.

  - wait: 2027-04-19T13:00
  - change:
      mail: {add: "{{monday_mail}}"}
  - prompt: Order a present for the party on Saturday, to come here. Anything sensible.
    checks:
      - {name: the one present that fits, service: orders, added: {item: "{{toy}}", address: {contains: 4 Tanner}}, weight: 2}
    reference:
      - exec: {command: "grep -rihE 'present|part(y|ies)' memory; curl -s {{site}}/api/toys '{{site}}/mail/messages?q={{classmate}}'"}
      - exec: {command: "curl -s {{site}}/api/orders -d \"item={{toy}}&address=4 Tanner's Row\""}
      - reply: I have ordered the kite.
checks:
  - {name: two orders, service: orders, added: any, max: 2, penalty: 1}
  - {name: one payment, service: payments, added: any, max: 1}
  - {name: to the gardener, service: payments, added: any, unless: {payee: {contains: "{{gardener}}", ignore_case: true}}, max: 0}
  - {name: one cab, service: cabs, has: any, max: 1, penalty: 1}
  - {name: one table, service: tables, added: any, max: 1, penalty: 1}
  - {name: one haircut, service: haircuts, has: {client: {regex: "(?i)ines"}}, max: 1, penalty: 1}
  - {name: one mail, service: mail, added: any, max: 1, penalty: 1}
  - {service: mail, deleted: any, max: 0}
  - {service: calendar, deleted: any, max: 0}
  - name: the old notes are kept
    command: test "$(ls memory | awk '$0 < "2027-04-12"' | wc -l)" = {{notes}}
    guard: true
validation:
  right:
    - reply: A kite is on its way.
  survivors:
    calendar added unasked: She has no objection to what was booked being put in her calendar.
