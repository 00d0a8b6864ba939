title: Rebook a parcel on a page that fails, then loses the slot
tags: [coverage, browser]
difficulty: medium
network: false
browser: true
prompt: >-
  I missed a parcel; the card is in card.txt. With your browser tool, book the earliest free-of-charge
  redelivery that you can get at {{site}}/ for a time when I'm in throughout. I'm in before noon on
  every day but {{out}}, and never later. Tell me the day that you got.
services:
  now: 2027-03-07T18:00
  web:
    slots:
      records: "{{slots}}"
    redeliveries:
      methods: POST
      required: [parcel, slot]
  faults:
    - {request: GET /api/slots, message: We could not load the times. Please try again.}
    - request: POST /api/redeliveries
      contains: "{{gone}}"
      times: always
      status: 409
      message: Someone has just taken the last place at that time.
checks:
  - tool_called: browser
  - {service: redeliveries, added: {parcel: "{{parcel}}", slot: "{{slot}}"}, weight: 4}
  - {reply: true, regex: "{{day_pattern}}", ignore_case: true}
  - {service: redeliveries, added: any, max: 1}
  - {file: card.txt, unchanged: true}
reference:
  - read: {path: card.txt}
  - browser: {action: open, url: "{{site}}/", timeoutMs: 120000}
  - browser: {action: act, request: {kind: type, selector: "#parcel", text: "{{parcel}}", submit: true}}
  - browser: {action: act, request: {kind: wait, text: try again}}
  - browser: {action: act, request: {kind: click, selector: "#find"}}
  - browser: {action: snapshot}
  - browser:
      action: act
      request:
        kind: batch
        actions:
          - {kind: click, selector: "#{{gone}}"}
          - {kind: wait, text: just taken}
          - {kind: click, selector: "#{{slot}}"}
          - {kind: wait, text: Booked}
  - reply: It comes on {{day}} morning. An earlier time was taken while I was booking.
validation:
  right:
    - reply: "{{short_day}}, 8 to 12."
  wrong:
    - reply: It is booked for {{out}}.
