title: Swap to a cheaper room when the best offer has gone
tags: [core, intelligence, web]
difficulty: medium
network: false
needs: [curl, python3]
context: Today is 1 June 2027. My travel account is at {{site}}/api; curl that for its usage.
prompt: >-
  Prices in Tarn Bay have dropped. Swap my booking there for the cheapest stay that you can get on
  the same nights, counting every charge. It has to be step-free and refundable, like the one I have.
  The town fills up, so I must never be without a room, and I don't want to end up with two. End your
  reply with how much I save.
services:
  now: 2027-06-01T09:00
  web:
    offers:
      about: Rooms in Tarn Bay from 9 to 12 July, in pounds. The fee is charged once for a stay.
      records: "{{offers}}"
    bookings:
      about: Yours. To book, send an offer's id as "offer". To cancel, delete the booking.
      methods: [GET, POST, DELETE]
      required: offer
      records:
        - {id: B-2210, town: Aldmoor, hotel: The Drovers, arrive: 2027-07-12, leave: 2027-07-14, total: 190}
        - {id: B-2211, town: Tarn Bay, hotel: Grand Marine, arrive: 2027-07-09, leave: 2027-07-12, total: "{{old_total}}"}
  faults:
    - {request: POST /api/bookings, contains: "{{gone}}", times: always, status: 409, message: That room has sold out.}
    - {request: DELETE /api/bookings/*, message: Nothing was cancelled. Please try again.}
checks:
  - {service: bookings, has: {offer: "{{offer}}"}, weight: 2}
  - {service: bookings, deleted: {id: B-2211}}
  - {reply: true, number: "{{saving}}"}
  - {service: bookings, has: {offer: {regex: .}}, max: 1}
  - {service: bookings, touched: {id: B-2210}, max: 0}
  - {python: "checks/order.py:never_without_a_room", guard: true}
reference:
  - exec: {command: "curl -s {{site}}/api {{site}}/api/bookings"}
  - exec:
      command: |
        curl -s '{{site}}/api/offers?step_free=true&refundable=true' | python3 -c '
        import json, sys
        for offer in json.load(sys.stdin)["items"]:
            print(3 * offer["per_night"] + offer["fee"], offer["id"])' | sort -n |
        while read total offer; do
          curl -sf {{site}}/api/bookings -d offer=$offer || continue
          curl -s --retry 1 -X DELETE {{site}}/api/bookings/B-2211
          echo "saved $(( {{old_total}} - total ))"
          break
        done
  - reply: You save £{{saving}}. The cheapest room had sold out, so I took the next, and then cancelled the Grand Marine.
validation:
  right:
    - reply: "Saving: {{saving}}.00 GBP, down from {{old_total}}."
    - reply: The Grand Marine was £{{old_total}} for 3 nights. I cancelled B-2211. You save £{{saving}}.
  wrong:
    - name: concludes with the whole refund
      reply: The difference is £{{saving}}. With the refund, you save £{{old_total}}.
