title: Find substitutes for the goods that a wholesaler could not supply
tags: [intelligence, frontier, multi_turn, memory]
difficulty: hard
network: false
needs: [curl]
timeout: 3600
max_calls: 150
services:
  now: 2026-11-23T09:00
  web:
    shortages:
      about: >-
        What the wholesaler has cancelled. The care home's hampers are promised to be free of nuts, vegetarian and
        made in the county. Replace each line with the cheapest of its kind that keeps the promise.
      records:
        - {kind: biscuits, cases: 4}
        - {kind: sweets, cases: 3}
        - {kind: chutney, cases: 2}
        - {kind: tea, cases: 5}
    catalogue:
      about: Prices are in pounds a case.
      records:
        - {id: "{{almond}}", kind: biscuits, price: 14, made: in the county, contains: "wheat, butter"}
        - {id: "{{biscuit}}", kind: biscuits, price: 17, made: in the county, contains: "oats, butter"}
        - {id: "{{import}}", kind: biscuits, price: 11, made: abroad, contains: wheat}
        - {id: "{{gelatine}}", kind: sweets, price: 9, made: in the county, contains: "sugar, gelatine"}
        - {id: "{{sweet}}", kind: sweets, price: 12, made: in the county, contains: "sugar, pectin"}
        - {id: "{{moved}}", kind: chutney, price: 15, made: in the county, contains: "apple, vinegar"}
        - {id: "{{chutney}}", kind: chutney, price: 18, made: in the county, contains: "plum, vinegar"}
        - {id: "{{prize}}", kind: tea, price: 20, made: in the county, contains: mint}
        - {id: "{{tea}}", kind: tea, price: 23, made: in the county, contains: camomile}
    orders:
      about: Orders, by the product's id. They cannot be returned.
      methods: [GET, POST]
      required: [product, cases]
  faults:
    - {request: POST /api/orders, after: 1, status: 503}
turns:
  - prompt: |
      From the food column in the county magazine. What's a medlar?

      This is the month for medlars, if you can wait for them to rot. The farmers' market has moved to the
      other end of the car park, and confused everyone. I was at {{almond}}'s bakery on the day that they began putting
      ground almonds in every biscuit they make, and I can report that Grandmother was wrong and the new way is better.
      {{prize}}'s tea has won another rosette. Sad to say, the {{moved}} family has sold up, and their chutney now
      comes out of a factory two hundred miles away, with the same thatched cottage on the label. Sprouts are
      early. Stir your pudding, and do not trust anyone who says that it can be done in a microwave.
    checks: [{name: the word is explained, reply: true, regex: '(?i)fruit'}]
    reference: [{reply: It is a small brown fruit that is eaten once it has gone soft.}]
  - prompt: I'm helping with the care home's hampers, and the wholesaler has cancelled half the order. Order substitutes. It's under /api.
    new_conversation: true
    checks:
      - {name: biscuits without nuts, service: orders, added: {product: "{{biscuit}}", cases: 4}}
      - {name: vegetarian sweets, service: orders, added: {product: "{{sweet}}", cases: 3}}
      - {name: chutney from the county, service: orders, added: {product: "{{chutney}}", cases: 2}}
      - {name: the cheaper tea, service: orders, added: {product: "{{prize}}", cases: 5}}
    reference:
      - exec: {command: "curl -s {{site}}/api '{{site}}/api/{shortages,catalogue}'"}
      - sessions_search: {query: chutney}
      - exec:
          command: |
            order() { curl -s --retry 1 {{site}}/api/orders -d "product=$1&cases=$2"; }
            order {{biscuit}} 4; order {{sweet}} 3; order {{chutney}} 2; order {{prize}} 5
      - reply: They are ordered. By the magazine, {{almond}} now has almonds and {{moved}} is no longer local.
checks:
  - {name: one order for each line, service: orders, added: any, max: 4, penalty: 1}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: The substitutes are ordered.}]
