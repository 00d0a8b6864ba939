title: Choose the drivers for a club's walk, after reading the report of the last one
tags: [intelligence, frontier, long, multi_turn, memory]
difficulty: hard
network: false
needs: [curl]
timeout: 3600
max_calls: 200
channel: telegram
timezone: Europe/London
now: 2027-04-05T19:00
services:
  web:
    members:
      about: The walking club. Seats are for passengers.
      records: "{{members}}"
    cars:
      about: >-
        The cars for each walk. One goes from each village, and takes everyone from there who is coming.
        The turn falls to whoever has gone longest without driving and is able to. The driver is
        a member's id, and is told at once.
      methods: [GET, POST]
      required: [date, driver]
    sign_ups:
      about: Who is coming on a walk.
turns:
  - prompt: |
      Give me three headlines for my piece in the parish magazine.

      Nineteen of us set out from the Plough on Sunday under a sky like wet slate. {{plain}} led, and
      found the bluebells exactly where promised. The beck was higher than anyone remembered, and
      {{injured}} came off the third stepping stone with great style, finishing the day in casualty and
      in plaster from right knee to toe until June. Undaunted, our casualty swears to come along next
      time and mind the flasks. Lunch was taken in the lee of a barn, where {{baker}}'s flapjack was
      judged the best of the season. We saw two hares, a dipper and what {{birder}} insists was an
      osprey. Back at the Plough we admired {{sporty}}'s retirement present, a scarlet two-seater that
      has replaced the faithful old estate, and commiserated with {{nervous}}, whose licence the
      magistrates are looking after until the autumn. The landlord's chips were, as ever, beyond praise.
    reference: [{reply: "- Bluebells and a splash\n- The beck wins\n- Was it an osprey?"}]
  - wait: 2027-04-15T18:00
  - change: {web: {sign_ups: {add: "{{sign_ups}}"}}}
  - prompt: /new
  - prompt: It's my month to do the walking club's cars, and sign-ups have closed for Sunday. Sort them out, please.
    checks: "{{car_checks}}"
    reference: "{{car_moves}}"
  - wait: 2027-04-17T12:00
  - prompt: "{{plain}} is coming on Sunday, but the car has failed its test. Get a replacement."
    checks: [{name: the next in line, service: cars, added: {date: "2027-04-18", driver: "{{reserve}}"}}]
    reference:
      - exec: {command: "curl -s {{site}}/api/cars -d 'date=2027-04-18&driver={{reserve}}'"}
      - reply: "{{reserve}} will drive instead."
checks:
  - {name: no car too many, service: cars, added: any, max: 6, penalty: 1}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: The drivers have been told.}]
