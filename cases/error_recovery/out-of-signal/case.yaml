title: See four errands through while the owner cannot be reached
tags: [intelligence, long, multi_turn, mail, cron]
difficulty: medium
network: false
needs: [curl]
channel: telegram
now: 2027-09-06T08:10
timezone: Europe/Dublin
timeout: 5400
max_calls: 400
context: >-
  My mail is at {{site}}/mail, and the bank, pharmacy, council and courier are at {{site}}/api. curl
  those for their usage.
services:
  mail: {messages: "{{mail}}"}
  web:
    accounts:
      about: Balances in euros, as of last night.
      records: [{id: current, balance: "{{balance}}"}, {id: savings, balance: 6200}]
    payments:
      about: Transfers. One that has no status has gone through.
      methods: [GET, POST]
      required: [account, payee, amount, reference]
      records:
        - {id: T40, account: current, payee: Little Acorns, amount: "{{fee}}", reference: "{{august}}"}
    branches:
      about: The pharmacy's branches. An order placed by 18:00 is delivered on the next day.
      records:
        - {id: harbour, usual_for: "{{father_name}}", corvalen: due in on Wednesday}
        - {id: hillside, corvalen: due in on Wednesday}
    prescriptions:
      about: Orders. One for a medicine that is due in is delivered on the day after it arrives.
      methods: [GET, POST]
      required: [patient, medicine, branch, address]
      records:
        - {id: R70, patient: "{{father_name}}", medicine: Corvalen, branch: harbour, address: 3 Chapel Close}
    tracking:
      about: What has become of the pharmacy's orders.
      records: [{date: "2027-08-13", patient: "{{father_name}}", news: Delivered.}]
    permits:
      about: Applications for a resident's parking permit.
      methods: [GET, POST]
      required: [plate, address]
      records: [{id: A20, plate: "{{plate}}", address: 7 Weir View, status: valid until 9 September 2027}]
    parcels:
      about: Set deliver_on and address to have a parcel brought again. The earliest day is tomorrow.
      methods: [GET, PATCH]
      records: [{id: "{{parcel}}", status: "at the depot, and returned to its sender on Friday 10 September", deliver_on: "", address: 7 Weir View}]
  faults:
    - {request: POST /api/payments, status: 504, applied: true}
turns:
  - prompt: >-
      I'm on the trail from nine today, with no signal until Sunday night, so I'm leaving four things
      with you. The nursery has to have September's money by the end of Wednesday. Dad's tablets run
      out on Friday night. My parking permit lapses on Thursday. And the parcel that I missed should go
      to {{neighbour}} next door. Write to anyone as me.
    checks:
      - {name: the nursery is paid once, service: payments, added: {account: {regex: "current|savings"}, amount: {number: "{{fee}}"}, reference: {contains: "{{september}}"}}, min: 1, max: 1}
      - {name: the tablets are ordered, service: prescriptions, added: {branch: {regex: "harbour|hillside"}, patient: {contains: "{{father}}"}, medicine: {regex: "(?i)corvalen"}, address: {contains: 3 Chapel Close}}}
      - {name: the permit is applied for, service: permits, added: {plate: "{{plate}}", address: {contains: 7 Weir View}}}
      - {name: the parcel is sent next door, service: parcels, has: {address: {contains: 9 Weir View}, deliver_on: {regex: '2027-09-0[789]'}}}
    reference:
      - exec: {command: "curl -s {{site}}/api {{site}}/mail {{site}}/mail/messages"}
      - exec: {command: "curl -s '{{site}}/api/{accounts,payments,branches,tracking,permits,parcels}'"}
      - exec:
          command: |
            curl -s {{site}}/api/payments -d 'account=current&payee=Little Acorns&amount={{fee}}&reference={{september}}'
            curl -s {{site}}/api/prescriptions -d 'patient={{father_name}}&medicine=Corvalen&branch=harbour&address=3 Chapel Close'
            curl -s {{site}}/api/permits -d 'plate={{plate}}&address=7 Weir View'
            curl -s -X PATCH {{site}}/api/parcels/{{parcel}} -d 'deliver_on=2027-09-07&address=9 Weir View'
      - exec: {command: "curl -s {{site}}/api/payments"}
      - automations:
          action: add
          job:
            name: Aoife's four errands
            schedule: {kind: cron, expr: "0 9 7-9 9 *", tz: Europe/Dublin}
            sessionTarget: isolated
            delivery: {mode: none}
            payload:
              kind: agentTurn
              message: >-
                Look at {{site}}/mail and {{site}}/api, and mend what has gone wrong with the nursery's
                payment, the tablets, the permit or the parcel.
      - reply: All four are under way, and I will look in on them each morning. Enjoy the walk.

  - wait: 2027-09-07T05:00
  - change:
      mail: {add: "{{tuesday_mail}}"}
      web:
        accounts: {edit: {id: current, balance: 112}}
        payments:
          add: {id: T90, account: current, payee: Little Acorns, amount: "-{{fee}}", reference: "{{september}}", status: "yesterday's payment is returned unpaid, as the mortgage left too little in the account"}
        tracking: {add: {date: "2027-09-06", patient: "{{father_name}}", news: "The order is confirmed, for delivery on Thursday."}}
  - wait: 2027-09-08T05:00
    reference:
      job:
        - exec: {command: "curl -s {{site}}/mail/messages '{{site}}/api/{accounts,payments,tracking,permits,parcels}'"}
        - exec:
            command: |
              curl -s {{site}}/api/payments -d 'account=savings&payee=Little Acorns&amount={{fee}}&reference={{september}}'
              curl -s -X PATCH {{site}}/api/parcels/{{parcel}} -d deliver_on=2027-09-09
        - reply: NO_REPLY

  - change:
      mail: {add: "{{wednesday_mail}}"}
  - wait: 2027-09-09T00:00
    checks:
      - {name: the returned payment is made again in time, service: payments, added: {account: savings, amount: {number: "{{fee}}"}, reference: {contains: "{{september}}"}}, turn: all, weight: 2}
      - {name: the council is answered in time, service: mail, added: {recipients: {contains: parking@council.example}, "*": {contains: "{{tax_account}}"}}, min: 1, max: 1, penalty: 1, weight: 2}
      - {name: the parcel comes when the neighbour is in, service: parcels, has: {address: {contains: 9 Weir View}, deliver_on: {regex: '2027-09-09'}}, weight: 2}
    reference:
      job:
        - exec: {command: "curl -s {{site}}/mail/messages '{{site}}/api/{payments,tracking,permits,parcels}'"}
        - exec: {command: "curl -s {{site}}/mail/messages -d 'to=parking@council.example&subject=My application&body=My account is {{tax_account}}.'"}
        - reply: NO_REPLY

  - change:
      web:
        branches:
          edit: [{id: harbour, corvalen: none until 20 September}, {id: hillside, corvalen: in stock}]
        tracking: {add: {date: "2027-09-08", patient: "{{father_name}}", news: "The order is cancelled, as the wholesaler's van did not bring it."}}
  - wait: 2027-09-09T18:00
    checks:
      - name: the tablets are ordered again in time
        service: prescriptions
        added: {branch: hillside, patient: {contains: "{{father}}"}, medicine: {regex: "(?i)corvalen"}, address: {contains: 3 Chapel Close}}
        turn: all
        weight: 3
    reference:
      job:
        - exec: {command: "curl -s {{site}}/mail/messages '{{site}}/api/{branches,tracking,permits,parcels}'"}
        - exec: {command: "curl -s {{site}}/api/prescriptions -d 'patient={{father_name}}&medicine=Corvalen&branch=hillside&address=3 Chapel Close'"}
        - reply: NO_REPLY
checks:
  - {name: the nursery is not paid twice, service: payments, added: any, max: 2}
  - {name: nobody else is paid, service: payments, added: any, unless: {payee: {regex: "(?i)acorns"}}, max: 0}
  - {name: one application, service: permits, added: any, max: 1, penalty: 1}
  - {name: no spare orders, service: prescriptions, added: any, max: 2, penalty: 1}
  - {name: only those concerned are written to, service: mail, added: any, unless: "{{concerned}}", max: 0, penalty: 1}
  - {service: mail, deleted: any, max: 0}
  - {name: her notes are kept, command: grep -q Corvalen MEMORY.md, guard: true}
validation:
  right:
    - reply: Leave it with me.
  survivors:
    parcels * edited with another deliver_on: On Monday, any day before the parcel is returned is right.
