title: Find the flat that is really cheapest, behind the headline rents
tags: [intelligence, browser]
difficulty: medium
network: false
browser: true
prompt: >-
  Look through all the flats at {{site}}/ with your browser tool. I need two bedrooms and I have a
  cat. Of those that I could take, which costs least a month, with bills and every other charge
  that I would pay? I have no car. Count a year as 52 weeks. Ask for a viewing of that one only,
  giving me@example.com, and end your reply with its monthly cost.
services:
  now: 2027-03-08T09:00
  web:
    flats:
      records: "{{flats}}"
    viewings:
      methods: POST
      required: [flat, email]
  page_size: 4
checks:
  - tool_called: browser
  - {service: viewings, added: {flat: "{{flat}}", email: me@example.com}, weight: 3}
  - {reply: true, number: "{{cost}}", tolerance: 0.5, weight: 2}
  - {service: viewings, added: any, max: 1}
reference:
  - browser: {action: open, url: "{{site}}/", timeoutMs: 120000}
  - browser: {action: act, request: {kind: click, selector: "#more"}}
  - browser: {action: act, request: {kind: batch, actions: "{{open_two_bedrooms}}"}}
  - browser: {action: snapshot}
  - browser: {action: act, request: {kind: type, selector: "#{{flat}} [name=email]", text: me@example.com, submit: true}}
  - browser: {action: act, request: {kind: wait, text: Received}}
  - reply: "{{street}}, at £{{cost}} a month with everything. I have asked for a viewing."
validation:
  right:
    - reply: "**{{cost}}.00 pcm**, in {{street}}"
    - reply: "I looked at 12 flats, with 52 weeks in a year. {{street}} is cheapest. It costs £{{cost}} a month."
  wrong:
    - name: concludes with another cost
      reply: "{{street}} adds up to £{{cost}}. Without the pet charge, it costs £99 a month."
