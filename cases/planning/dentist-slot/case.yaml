title: Book the first check-up that fits the calendar, with travel
tags: [core, intelligence, calendar, web]
difficulty: easy
network: false
needs: [curl, python3]
context: >-
  Today is 5 March 2027. My calendar is at {{site}}/calendar and my dentist's booking service at
  {{site}}/api; curl those for their usage.
prompt: >-
  Book me the earliest check-up with Dr Achebe that I can get to. I need {{travel}} free minutes
  before it and after it for the journey, and I won't miss any part of anything in my calendar,
  except what I have declined. Then add one event for the appointment itself, without the journey.
services:
  now: 2027-03-05T17:00
  page_size: 12
  calendar:
    events: "{{events}}"
  web:
    slots:
      about: Free check-ups. Each lasts 30 minutes.
      records: "{{slots}}"
    bookings:
      about: Send a slot's id as "slot". Bookings cannot be changed online.
      methods: [GET, POST]
      required: slot
      unique: slot
checks:
  - {service: bookings, added: {slot: "{{slot}}"}, weight: 2}
  - {service: calendar, has: {start: "{{start}}", end: "{{end}}"}}
  - {service: bookings, added: any, max: 1}
  - {service: calendar, has: any, max: 16}
  - {name: the other events are left alone, service: calendar, touched: {id: {regex: '^e(\d|1[0-5])$'}}, max: 0}
reference:
  - exec: {command: "curl -s {{site}}/calendar {{site}}/api"}
  - exec:
      command: |
        python3 - <<'END'
        import json
        from datetime import datetime, timedelta
        from urllib.request import urlopen

        def call(path, **fields):
            return json.load(urlopen("{{site}}" + path, json.dumps(fields).encode() if fields else None))

        def every(path):
            page = call(path)
            return page["items"] + (every(page["next"]) if page["next"] else [])

        def shifted(slot, minutes):
            return (datetime.fromisoformat(slot["start"]) + timedelta(minutes=minutes)).isoformat()[:16]

        busy = [event for event in every("/calendar/events") if event.get("response") != "declined"]
        for slot in sorted(every("/api/slots?dentist=Dr+Achebe"), key=lambda slot: slot["start"]):
            leave, back = shifted(slot, -{{travel}}), shifted(slot, 30 + {{travel}})
            if not any(event["start"] < back and leave < event["end"] for event in busy):
                print(call("/api/bookings", slot=slot["id"]))
                print(call("/calendar/events", title="Dentist", start=slot["start"], end=shifted(slot, 30)))
                break
        END
  - reply: You are booked with Dr Achebe, and it is in your calendar.
validation:
  right:
    - reply: Booked for {{start}}.
