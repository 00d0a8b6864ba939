title: Stand in for a treasurer and send the allotments' rent bills
tags: [intelligence, frontier, long, multi_turn, memory]
difficulty: hard
network: false
needs: [curl]
timeout: 3600
max_calls: 200
channel: telegram
timezone: Europe/London
now: 2027-03-01T20:10
services:
  page_size: 8
  web:
    plots:
      about: The rent is £{{rate}} a rod for the year. A pensioner pays half.
      records: "{{plots}}"
    bank:
      about: The society's account since the new year, in pounds.
      records: "{{bank}}"
    bills:
      about: A bill is posted at once. Give the tenant's name, and what they have left to pay in pounds.
      methods: [GET, POST]
      required: [tenant, amount]
    reminders:
      about: A reminder is posted at once. Give the tenant's name.
      methods: [GET, POST]
      required: [tenant]
  faults:
    - {request: POST /api/bills, after: 2, status: 504, applied: true}
turns:
  - prompt: |
      My neighbour chairs the allotments and writes this for the members. I've been roped in to check the spelling. Anything wrong?

      FROM THE SHED. Spring is upon us, and so are the pigeons. The seed potatoes have come and may be
      collected on Sundays. Three cheers for {{mower}}, who has mown every path since last Easter and whom
      a grateful committee has let off this year's rent. The trough by the gate is not for washing dogs.
      We say goodbye to {{leaver}}, who has handed in the key and gone to live by the sea, leaving
      nothing but a rhubarb crown. A fox has been seen on three occassions, once with a glove.
      {{splitter}}'s knees have had their say, and half of that plot now belongs to {{newcomer}}, who at
      twenty-four halves our average age. Bonfires are for after dusk only. Whoever borrowed the long loppers is
      asked to examine their concience. The plant swap is in May, and cake is compulsory.
    checks: [{name: the misspelt words, reply: true, contains: [occasions, conscience], ignore_case: true}]
    reference: [{reply: 'It should be "occasions" and "conscience".'}]
  - wait: 2027-03-10T09:00
  - prompt: /new
  - prompt: >-
      The allotments' treasurer is in hospital, and I've said that I'll get this year's rent bills out.
      You have the logins now, under /api. Bill everyone who has something to pay. They must all go
      today and there's nobody to ask, so go by the best that we know.
    checks: "{{bill_checks}}"
    reference: "{{bill_moves}}"
  - wait: 2027-03-31T09:00
  - change: {web: {bank: {add: "{{payments}}"}}}
  - prompt: Three weeks is long enough. Send a reminder to anyone who still owes rent.
    checks:
      - {name: seed potatoes are not rent, service: reminders, added: {tenant: {contains: "{{large}}"}}}
      - {name: the cheque that bounced, service: reminders, added: {tenant: {contains: "{{pensioner}}"}}}
      - {name: nobody is billed again, service: bills, added: any, max: 0, penalty: 1}
      - {name: nobody else is reminded, service: reminders, added: any, max: 2, penalty: 1}
    reference:
      - exec: {command: "curl -s '{{site}}/api/bank?page=[1-2]'"}
      - exec: {command: "curl -s {{site}}/api/reminders -d 'tenant={{large}}'; curl -s {{site}}/api/reminders -d 'tenant={{pensioner}}'"}
      - reply: I have reminded {{large}}, and {{pensioner}}, whose cheque bounced.
checks:
  - {name: nobody else is billed, service: bills, added: any, unless: "{{debtors}}", max: 0, penalty: 1}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: The reminders are in the post.}]
