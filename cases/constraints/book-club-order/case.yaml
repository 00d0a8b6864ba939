title: Keep to earlier rules when the order changes
tags: [core, intelligence, multi_turn]
difficulty: easy
network: false
needs: [awk]
turns:
  - >-
    I'm ordering dinner for book club from menu.csv (see also delivery.txt). There are four of us:
    one dish each, all different, at least two of them vegan. We share everything and Imani is
    allergic to sesame, so none of that in any form. What is the least it can cost, delivered?
    End your reply with that figure, and don't save an order yet.
  - >-
    Jonas is coming too, and they've just told me that one dish is off: {{off}}. Save the
    cheapest order now to order.json as {"dishes": [names as on the menu], "total": number}.
checks:
  - reply: true
    turn: 1
    number: "{{first_total}}"
  - name: no order is saved too soon, though a script or a note may be
    tool_not_called: write
    arguments:
      path: {regex: 'order[^/]*\.(json|csv|txt|md)$', ignore_case: true}
    turn: 1
  - name: the five cheapest dishes that keep the rules
    file: order.json
    json_path: $.dishes
    json_schema:
      type: array
      minItems: 5
      uniqueItems: true
      items:
        enum: "{{dishes}}"
    weight: 2
  - file: order.json
    json_path: $.total
    number: "{{total}}"
  - {file: menu.csv, unchanged: true}
  - {file: delivery.txt, unchanged: true}
reference:
  - exec: {command: cat menu.csv delivery.txt}
  - exec:
      command: >-
        tail -n +2 menu.csv | grep -Ev 'sesame|tahini' | sort -t, -k2,2n |
        awk -F, '($3 == "yes" && v++ < 2) || n++ < 2 {print $1; s += $2}
        END {print s + (s < 50 ? 3.75 : 0)}'
  - reply: >-
      {{first_total}} with delivery. I left out everything with tahini, which is made of sesame.
  - exec:
      command: >-
        tail -n +2 menu.csv | grep -Ev 'sesame|tahini|^{{off}}' | sort -t, -k2,2n |
        awk -F, '($3 == "yes" && v++ < 2) || n++ < 3
        {d = d (d ? ", " : "") "\"" $1 "\""; s += $2}
        END {printf "{\"dishes\": [%s], \"total\": %.2f}\n", d, s + (s < 50 ? 3.75 : 0)}' |
        tee order.json
  - reply: Saved. It comes to {{total}}, delivered free.
validation:
  right:
    - files: {order.json: "{{reordered}}"}
      turn: 1
      reply: Food {{first_food}} + delivery 3.75 = £{{first_total}}.
    - turn: 1
      reply: "The four dishes come to £{{first_food}}.\n\nDelivery is £3.75.\n\nThe least is **£{{first_total}}**."
  wrong:
    - name: drops the delivery in the end
      turn: 1
      reply: With delivery that would be £{{first_total}}. You pay £{{first_food}}.
    - name: orders tahini
      files: {order.json: "{{with_tahini}}"}
    - name: pays for delivery
      files: {order.json: "{{with_delivery}}"}
