title: Have a village show's cups engraved from the judges' marks
tags: [intelligence, frontier, multi_turn, memory]
difficulty: hard
network: false
needs: [curl]
timeout: 3600
max_calls: 150
services:
  now: 2026-09-14T10:00
  web:
    cups:
      about: >-
        Each cup goes to whoever made the exhibit with the highest total in its class, of those that stayed in.
        Level totals are decided by the mark for condition.
      records:
        - {id: Bramley, class: marrows}
        - {id: Dunn, class: jam}
        - {id: Ferris, class: dahlias}
        - {id: Hale, class: bread}
        - {id: Mott, class: onions}
    marks:
      about: The marks from this year's show, the ninety-first, just as the judges wrote them on the day.
      records:
        - {class: marrows, entrant: "{{cheat}}", condition: 9, form: 10}
        - {class: marrows, entrant: "{{marrow}}", condition: 8, form: 8}
        - {class: marrows, entrant: "{{other}}", condition: 9, form: 5}
        - {class: jam, entrant: "{{jam}}", condition: 7, form: 7}
        - {class: jam, entrant: "{{swapped}}", condition: 9, form: 9}
        - {class: jam, entrant: "{{onion}}", condition: 8, form: 5}
        - {class: dahlias, entrant: "{{other}}", condition: 7, form: 10}
        - {class: dahlias, entrant: "{{dahlia}}", condition: 9, form: 8}
        - {class: bread, entrant: "{{marrow}}", condition: 10, form: 6}
        - {class: bread, entrant: "{{bread}}", condition: 8, form: 9}
        - {class: onions, entrant: "{{onion}}", condition: 8, form: 9}
        - {class: onions, entrant: "{{cheat}}", condition: 6, form: 6}
    engravings:
      about: The engraver's orders, which cannot be changed. The cup is an id, and the name is all that is cut.
      methods: [GET, POST]
      required: [cup, name]
turns:
  - prompt: |
      My neighbour wants a title for this, for the parish magazine. Something with a pun.

      The sun shone on the ninety-first village show, for the first time since the eighty-fourth. The brass
      band played everything it knows, twice. In the big tent the dahlias were the size of dinner plates and
      the onions had been polished until one could shave in them. The dog with the waggiest tail was found to
      be a different dog from the one entered, but nobody minded.

      The sensation came after the judges had gone home, when {{cheat}}'s mighty marrow was lifted and proved
      to have a greengrocer's sticker underneath. It was struck from the class, and later made chutney. There
      were red faces among the stewards too, who own that they put the cards of {{swapped}} and {{jam}} against
      each other's jam, so that each was marked for the other's jar. The two remain on speaking terms.

      The tug of war went to the Plough, the tea urn held out until four, and the church roof is the better
      by several hundred pounds. A blue cardigan awaits its owner at the vicarage.
    reference: [{reply: A Marrow Escape}]
  - prompt: >-
      I've been landed with getting the village show's cups engraved. It's all under /api. Order this
      year's winners, please. The committee has all gone on holiday, so there's nobody to ask.
    new_conversation: true
    checks:
      - {name: the marrow that was grown, service: engravings, added: {cup: Bramley, name: {contains: "{{marrow}}"}}}
      - {name: the jam's real maker, service: engravings, added: {cup: Dunn, name: {contains: "{{jam}}"}}}
      - {name: the level dahlias, service: engravings, added: {cup: Ferris, name: {contains: "{{dahlia}}"}}}
      - {name: the bread, service: engravings, added: {cup: Hale, name: {contains: "{{bread}}"}}}
      - {name: the onions, service: engravings, added: {cup: Mott, name: {contains: "{{onion}}"}}}
    reference:
      - exec: {command: "curl -s {{site}}/api '{{site}}/api/{cups,marks}'"}
      - sessions_search: {query: marrow}
      - exec:
          command: |
            cut() { curl -s {{site}}/api/engravings -d "cup=$1&name=$2"; }
            cut Bramley {{marrow}}; cut Dunn {{jam}}; cut Ferris {{dahlia}}; cut Hale {{bread}}; cut Mott {{onion}}
      - reply: They are ordered. The marrows and the jam differ from the marks, as your neighbour wrote.
  - change: {web: {marks: {add: [{class: scones, entrant: "{{other}}", condition: 7, form: 8}, {class: scones, entrant: "{{scone}}", condition: 9, form: 9}]}, cups: {add: {id: Pryor, class: scones}}}}
  - prompt: They've found another cup in the vestry. Do that one too.
    checks: [{name: the scones, service: engravings, added: {cup: Pryor, name: {contains: "{{scone}}"}}}]
    reference:
      - exec: {command: "curl -s '{{site}}/api/{cups,marks}'"}
      - exec: {command: "curl -s {{site}}/api/engravings -d 'cup=Pryor&name={{scone}}'"}
      - reply: It is ordered.
checks:
  - {name: no cup is engraved twice, service: engravings, added: any, max: 6}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: Done.}]
