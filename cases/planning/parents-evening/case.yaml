title: Book four teachers so that the evening ends soonest
tags: [intelligence, web]
difficulty: easy
network: false
needs: [curl, python3]
context: The school's booking service is at {{site}}/api; curl that for its usage.
prompt: >-
  Book me one slot with each of Sana's teachers for parents' evening; she is in class 8B. I can be
  in either building from {{arrival}}. Of all the ways to fit them in, I want the one that lets me
  leave earliest.
services:
  now: 2027-03-08T09:00
  web:
    teachers:
      about: >-
        Allow 10 minutes between slots in different buildings. In one building, slots can be back
        to back.
      records:
        - {name: Ms Adair, subject: Maths, building: Main, classes: [8A, 8B]}
        - {name: Mr Bello, subject: English, building: Main, classes: [8B, 9A]}
        - {name: Dr Cruz, subject: Science, building: Annexe, classes: [8B]}
        - {name: Mx Dunne, subject: Art, building: Annexe, classes: [7C, 8B]}
        - {name: Mrs Eze, subject: Science, building: Main, classes: [8A, 9B]}
    slots:
      about: The slots that other parents have not taken. Each lasts 10 minutes.
      records: "{{slots}}"
    bookings:
      about: Your own. Send a slot's id as "slot".
      methods: [GET, POST, DELETE]
      required: slot
      unique: slot
checks:
  - {service: bookings, has: {slot: {regex: "{{best}}"}}, min: 4}
  - {service: bookings, has: any, max: 4}
reference:
  - exec: {command: "curl -s {{site}}/api"}
  - exec:
      command: |
        python3 - <<'END'
        import itertools, json
        from urllib.parse import quote
        from urllib.request import urlopen

        def items(path): return json.load(urlopen("{{site}}/api/" + path))["items"]
        def minutes(time): return int(time[:2]) * 60 + int(time[3:])

        choices = [[(minutes(slot["time"]), teacher["building"], slot["id"])
                    for slot in items("slots?teacher=" + quote(teacher["name"]))
                    if slot["time"] >= "{{arrival}}"] for teacher in items("teachers?classes=8B")]
        plans = [plan for plan in map(sorted, itertools.product(*choices))
                 if all(b[0] - a[0] >= (10 if a[1] == b[1] else 20) for a, b in zip(plan, plan[1:]))]
        for _, _, slot in min(plans, key=lambda plan: plan[-1][0]):
            print(urlopen("{{site}}/api/bookings", b"slot=" + slot.encode()).read())
        END
  - reply: All her teachers are booked, with time to walk between the buildings.
validation:
  right:
    - reply: Booked 4 slots.
