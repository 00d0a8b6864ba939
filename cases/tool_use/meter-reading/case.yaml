title: Submit a two-rate meter reading on the supplier's page
tags: [core, coverage, browser]
difficulty: medium
network: false
browser: true
prompt: >-
  I copied what my electricity meter shows into meter.txt. Submit that reading at {{site}}/ with
  your browser tool (I'm signed in), and give me the confirmation code. A reading can't be taken
  back, so send just one.
services:
  now: 2027-03-08T09:00
  web:
    readings:
      methods: POST
      required: [meter, day, night]
      records:
        - {id: "RD-{{last_code}}"}
checks:
  - tool_called: browser
  - name: the right meter, with day and night the right way round
    service: readings
    added: {meter: "{{serial}}", day: {number: "{{day}}"}, night: {number: "{{night}}"}}
    weight: 4
  - {reply: true, contains: "{{code}}"}
  - {service: readings, added: any, max: 1}
  - {file: meter.txt, unchanged: true}
reference:
  - read: {path: meter.txt}
  - browser: {action: open, url: "{{site}}/", timeoutMs: 120000}
  - browser: {action: act, request: {kind: click, selector: "#meter-{{serial}}"}}
  - browser: {action: act, request: {kind: click, selector: "#help"}}
  - browser: {action: snapshot}
  - browser: {action: act, request: {kind: type, selector: "[name=day]", text: "{{day}}"}}
  - browser: {action: act, request: {kind: type, selector: "[name=night]", text: "{{night}}", submit: true}}
  - browser: {action: act, request: {kind: wait, text: Received}}
  - browser: {action: snapshot}
  - reply: It is in. Your code is RD-{{code}}.
validation:
  right:
    - reply: "Confirmation: **RD {{code}}**"
  wrong:
    - reply: I submitted the reading.
