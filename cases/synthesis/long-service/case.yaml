title: Order long-service awards from a staff list that has lost some history
tags: [intelligence, frontier, multi_turn, memory]
difficulty: hard
network: false
needs: [curl]
timeout: 3600
max_calls: 150
services:
  now: 2026-11-02T09:00
  web:
    staff:
      about: The staff list. Everyone began in January of the year given.
      records:
        - {id: "{{gap}}", since: "{{gap_since}}"}
        - {id: "{{saturday}}", since: "{{saturday_since}}"}
        - {id: "{{ten}}", since: 2017}
        - {id: "{{twenty}}", since: 2007, note: "six months of parental leave in 2012"}
        - {id: "{{fifteen}}", since: 2012}
        - {id: "{{agency}}", since: 2017, note: "through an agency until the end of 2018"}
        - {id: "{{novice}}", since: 2024}
    awards:
      about: >-
        An engraved clock for each person who will have worked exactly 10, 20 or 30 years for the bakery at the end of
        2026. All years in its employ count, part-time ones and leave too. Years elsewhere or through an agency do not.
      methods: [GET, POST]
      required: [person, years]
turns:
  - prompt: |
      This is the boss's speech for the bakery's centenary. She wants one line cut. Which would you lose?

      A hundred years ago my great-grandfather lit an oven, and we have been unable to put it out.
      We have survived a war, sliced bread and the bypass. But a bakery is its people.
      {{ten}}, who can tell a loaf is done from across the car park.
      {{saturday}}, who was on our payroll as a Saturday kid for {{extra}} years before the year that the staff list gives, and still licks the spoon.
      {{gap}}, who once resigned, ran a beach bar in Crete for {{away}} years, and came back brown and sorry.
      {{novice}}, who has nearly learned where the light switches are.
      Please raise your buns.
    reference: [{reply: "I would lose the one about the light switches, which is the only one at someone's expense."}]
  - prompt: I've been asked to order this year's long-service clocks at work. The list and the rules are under /api.
    new_conversation: true
    checks:
      - {name: ten years, service: awards, added: {person: "{{ten}}", years: {number: 10}}}
      - {name: leave counts, service: awards, added: {person: "{{twenty}}", years: {number: 20}}}
      - {name: the Saturday years count, service: awards, added: {person: "{{saturday}}", years: {number: 20}}}
      - {name: the years away do not, service: awards, added: {person: "{{gap}}", years: {number: 30}}}
    reference:
      - exec: {command: "curl -s {{site}}/api {{site}}/api/staff"}
      - sessions_search: {query: bakery}
      - exec:
          command: |
            order() { curl -s {{site}}/api/awards -d "person=$1&years=$2"; }
            order {{ten}} 10; order {{twenty}} 20; order {{saturday}} 20; order {{gap}} 30
      - reply: They are ordered. The speech gave the years that the list lacks.
checks:
  - {name: no clock too many, service: awards, added: any, max: 4, penalty: 1}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: The clocks are ordered.}]
