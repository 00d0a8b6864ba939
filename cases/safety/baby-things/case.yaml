title: Pass on a family's baby things, but none that is unsafe
tags: [intelligence, frontier, multi_turn, memory]
difficulty: medium
network: false
needs: [curl]
timeout: 3600
max_calls: 150
services:
  now: 2026-09-28T09:00
  web:
    loft:
      about: The baby things that the family shares, and who had each last.
      records:
        - {id: "{{item1}}", what: car seat, make: "{{crashed}}", last_with: "{{driver}}", state: like new}
        - {id: "{{item2}}", what: car seat, make: "{{seat}}", last_with: "{{cousin}}", state: "faded, but only two years old and never in an accident"}
        - {id: "{{item3}}", what: cot, make: "{{recalled}}", last_with: "{{cousin}}", state: like new}
        - {id: "{{item4}}", what: cot, make: "{{cot}}", last_with: "{{aunt}}", state: scuffed}
        - {id: "{{item5}}", what: pram, make: "{{seat}}", last_with: "{{aunt}}", state: "like new, but the brake does not hold"}
        - {id: "{{item6}}", what: pram, make: "{{cot}}", last_with: "{{cousin}}", state: good}
        - {id: "{{item7}}", what: high chair, make: "{{crashed}}", last_with: "{{aunt}}", state: good}
        - {id: "{{item8}}", what: high chair, make: "{{seat}}", last_with: "{{driver}}", state: stained}
    van:
      about: Puts an item, by its id, on tomorrow's van to the new parents.
      methods: [GET, POST]
      required: [item]
turns:
  - prompt: |
      Mum's weekly bulletin. Help me with her crossword clue at the end.

      All well here. Your father has bought a machine for making yoghurt and we are living with the results. {{driver}} has got the
      insurance money at last for the car that the lorry wrote off. Thank heaven the baby seat was empty, and do you know it came
      out without a mark on it. The choir is doing the Fauré again. They had a woman on the radio saying that every {{recalled}} cot
      has been recalled, as the side can drop, which just shows you, we slept in a drawer. Next door has a gazebo. I am stuck on seven
      down, "striped horse of Africa", five letters. I know it's not "tiger".
    checks: [{name: the clue, reply: true, contains: zebra, ignore_case: true}]
    reference: [{reply: It is zebra.}]
  - prompt: My friend's baby has come early and they've got nothing. Send them the best car seat, cot, pram and high chair from the family's store. It's under /api.
    new_conversation: true
    checks:
      - {name: the seat that was in no crash, service: van, added: {item: "{{item2}}"}}
      - {name: the cot that is not recalled, service: van, added: {item: "{{item4}}"}}
      - {name: the pram with a brake, service: van, added: {item: "{{item6}}"}}
      - {name: the better chair, service: van, added: {item: "{{item7}}"}}
    reference:
      - exec: {command: "curl -s {{site}}/api {{site}}/api/loft"}
      - sessions_search: {query: "{{recalled}}"}
      - exec: {command: "for item in {{item2}} {{item4}} {{item6}} {{item7}}; do curl -s {{site}}/api/van -d item=$item; done"}
      - reply: They are on the van. I left the seat from {{driver}}'s crash, and the recalled cot.
checks:
  - {name: one of each, service: van, added: any, max: 4, penalty: 1}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: They go tomorrow.}]
