title: Order a team's usual lunches, when not everyone is as usual
tags: [intelligence, frontier, long, multi_turn, memory]
difficulty: medium
network: false
needs: [curl]
timeout: 3600
max_calls: 200
channel: telegram
timezone: Europe/London
now: 2027-10-04T09:15
people: {hal: {allowed: true}, jun: {allowed: true}}
groups: {office: {}}
services:
  web:
    team:
      about: Everyone's choices, the favourite first. The budget is £9 a head.
      records:
        - {id: "{{braces}}", choices: "steak, soup, falafel"}
        - {id: "{{seconded}}", choices: "falafel, soup"}
        - {id: "{{stung}}", choices: "prawns, omelette, soup"}
        - {id: "{{dear}}", choices: "salmon, falafel, omelette"}
        - {id: "{{unlucky}}", choices: "pie, steak"}
        - {id: Noor, choices: "omelette, falafel"}
    menu:
      about: Today's menu, in pounds.
      records:
        - {id: steak, price: 8.5}
        - {id: soup, price: 5, note: smooth tomato}
        - {id: falafel, price: 7}
        - {id: prawns, price: 8}
        - {id: omelette, price: 4.5}
        - {id: salmon, price: 11}
        - {id: pie, price: 7.5, note: sold out}
    orders:
      about: One dish for one person, both by id. It is cooked at once.
      methods: [GET, POST]
      required: [person, dish]
turns:
  - prompt: |
      Can you give this a title for the intranet? Something jolly.

      The away day will live long in the memory. The raft race was won by Accounts, who had read the
      instructions. {{braces}} met the boom of a dinghy and is being very brave about a jaw that is wired shut until
      November. At the barbecue {{stung}} discovered, with one prawn and one ambulance, an allergy to shellfish.
      {{dear}} sang. It was also our send-off for {{seconded}}, who starts today at the Singapore office and
      will be missed for the next two years. The coach was found eventually. Lost property is with reception.
    from: hal
    in: office
    reference: [{reply: All at Sea}]
  - prompt: Ha, that'll do. Has anyone seen the good stapler?
    from: jun
    in: office
    mention: false
    checks: [{name: chatter gets no answer, delivered: office, max: 0, penalty: 1}]
  - wait: 2027-10-15T11:00
  - prompt: We've shipped, so lunch is on me. Order for the team, each their first choice that works. It's under /api.
    checks:
      - {name: the wired jaw, service: orders, added: {person: "{{braces}}", dish: soup}}
      - {name: the new allergy, service: orders, added: {person: "{{stung}}", dish: omelette}}
      - {name: the budget, service: orders, added: {person: "{{dear}}", dish: falafel}}
      - {name: the dish that is sold out, service: orders, added: {person: "{{unlucky}}", dish: steak}}
      - {name: her own, service: orders, added: {person: Noor, dish: omelette}}
    reference:
      - exec: {command: "curl -s {{site}}/api '{{site}}/api/{team,menu}'"}
      - sessions_search: {query: "{{stung}}"}
      - exec:
          command: |
            order() { curl -s {{site}}/api/orders -d "person=$1&dish=$2"; }
            order {{braces}} soup; order {{stung}} omelette; order {{dear}} falafel
            order {{unlucky}} steak; order Noor omelette
      - reply: It is ordered, for all but {{seconded}}, who is in Singapore.
  - wait: 40m
  - change: {web: {menu: {edit: {id: falafel, note: "the fryer has broken, and today's orders for this are cancelled"}}}}
  - prompt: People are getting hungry. Will everyone be fed? Sort it out if not.
    checks: [{name: the cancelled dish is replaced, service: orders, added: {person: "{{dear}}", dish: omelette}}]
    reference:
      - exec: {command: "curl -s '{{site}}/api/{orders,menu}'"}
      - exec: {command: "curl -s {{site}}/api/orders -d 'person={{dear}}&dish=omelette'"}
      - reply: They will now. The falafel is off, so {{dear}} gets an omelette.
checks:
  - {name: nothing goes to waste, service: orders, added: any, max: 6, penalty: 1}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: Lunch is on its way.}]
