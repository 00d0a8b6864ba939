title: Reserve the latest train whose change is safe
tags: [intelligence, browser]
difficulty: medium
network: false
browser: true
prompt: >-
  My interview in Carrow on Friday is at {{interview}}, and it's a 20-minute walk from the station.
  With your browser tool, reserve me a seat at {{site}}/ on the latest departure that gets me there
  in time. I want at least 10 minutes for any change, and no buses. The name is Wren Tadesse.
  Reserve only once, and tell me the reservation's number.
services:
  now: 2027-03-08T09:00
  web:
    journeys:
      records: "{{journeys}}"
    reservations:
      methods: POST
      required: [journey, name]
      records:
        - {id: "{{last_number}}"}
checks:
  - tool_called: browser
  - service: reservations
    added: {journey: "{{journey}}", name: {contains: Tadesse, ignore_case: true}}
    weight: 4
  - {reply: true, regex: '(?:(?<!\w)-)?\d{6,}', number: "{{number}}"}
  - {service: reservations, added: any, max: 1}
reference:
  - browser: {action: open, url: "{{site}}/", timeoutMs: 120000}
  - browser: {action: act, request: {kind: select, selector: "#day", values: [Friday]}}
  - browser: {action: act, request: {kind: batch, actions: "{{look_at_the_latest}}"}}
  - browser: {action: snapshot}
  - browser: {action: act, request: {kind: click, selector: "#choose-{{journey}}"}}
  - browser: {action: act, request: {kind: type, selector: "[name=name]", text: Wren Tadesse, submit: true}}
  - browser: {action: act, request: {kind: wait, text: Received}}
  - browser: {action: snapshot}
  - reply: Reserved, under number {{number}}. Later ones have a bus or a tight change, or arrive too late.
validation:
  right:
    - reply: "Your reservation: #{{number}}."
