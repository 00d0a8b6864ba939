title: Pick three seats on a map under four rules
tags: [intelligence, browser]
difficulty: medium
network: false
browser: true
prompt: >-
  With your browser tool, book three seats for tonight at {{site}}/, under the name Okoro. They must
  be side by side with no aisle between us, and one must be next to the aisle, for Gran's knee. Don't
  take seats that are kept for wheelchair users' companions, and spend at most £{{budget}} in all.
  Within that, as far from the screen as possible. There are no refunds, so book once.
services:
  now: 2027-03-08T09:00
  web:
    orders:
      methods: POST
      required: [seats, name]
checks:
  - tool_called: browser
  - service: orders
    added:
      seats: {contains: "{{seats}}", regex: '\A\W*\w\d\W+\w\d\W+\w\d\W*\Z'}
      name: {contains: Okoro, ignore_case: true}
    weight: 4
  - {service: orders, added: any, max: 1}
reference:
  - browser: {action: open, url: "{{site}}/", timeoutMs: 120000}
  - browser: {action: snapshot}
  - browser: {action: act, request: {kind: batch, actions: "{{clicks}}"}}
  - browser: {action: act, request: {kind: type, selector: "[name=name]", text: Okoro, submit: true}}
  - browser: {action: act, request: {kind: wait, text: Received}}
  - reply: Booked, together and on the aisle. The back rows would have been over budget with the fee.
validation:
  right:
    - reply: You have {{seats}}.
