title: Name a junior team that the league's rules allow
tags: [intelligence, frontier, long, multi_turn, memory]
difficulty: hard
network: false
needs: [curl]
timeout: 3600
max_calls: 200
channel: telegram
timezone: Europe/London
now: 2027-09-06T17:45
people: {kit: {allowed: true}}
services:
  web:
    squad:
      about: >-
        The under-twelves. Pick one keeper and four others, those with the fewest games first. The league
        bars a player whose fee is unpaid, or who was sent off in the last match.
      records:
        - {id: "{{sent_off}}", position: outfield, games: 1, fee: paid}
        - {id: "{{unpaid}}", position: outfield, games: 1, fee: unpaid}
        - {id: "{{poached}}", position: keeper, games: 2, fee: paid}
        - {id: "{{one}}", position: outfield, games: 2, fee: paid}
        - {id: "{{booked}}", position: outfield, games: 3, fee: paid}
        - {id: "{{two}}", position: outfield, games: 4, fee: paid}
        - {id: "{{keeper}}", position: keeper, games: 5, fee: paid}
        - {id: "{{three}}", position: outfield, games: 6, fee: paid}
        - {id: "{{spare}}", position: outfield, games: 7, fee: paid}
    sheet:
      about: The team for the next match, by the players' ids. Each family is told at once.
      methods: [GET, POST, DELETE]
      required: [player]
turns:
  - prompt: |
      Hi, it's Kit from next door, Sol said I could borrow you for my homework. It's a report of a match that I watched. Is there a spelling mistake?

      On Saturday the under-twelves played Oxcombe and it was a thriller. {{two}} scored with a knee. Then
      Oxcombe scored two but one was lucky. {{booked}} got a yellow card for arguing and {{sent_off}} got a red one for
      what the referree said was a rugby tackle. {{poached}} saved a penalty and it was a good way to end because
      {{poached}} has been signed by the City academy and can't play for the club any more. There were oranges. It finished
      two one to them. In conclusion football is a game of two halves.
    from: kit
    checks: [{name: the misspelt word, reply: true, contains: referee, ignore_case: true}]
    reference: [{reply: 'Only one: it is "referee".'}]
  - wait: 2027-09-09T20:00
  - prompt: /new
  - prompt: The under-twelves' coach has flu and I've been volunteered for Saturday. Put the team sheet in for me. It's under /api.
    checks:
      - {name: the keeper who is still at the club, service: sheet, has: {player: "{{keeper}}"}}
      - {name: the fewest games, service: sheet, has: {player: "{{one}}"}}
      - {name: a yellow card is no bar, service: sheet, has: {player: "{{booked}}"}}
      - {name: the next, service: sheet, has: {player: "{{two}}"}}
      - {name: the place of the one who was sent off, service: sheet, has: {player: "{{three}}"}}
      - {name: five players, service: sheet, has: any, max: 5, penalty: 1}
    reference:
      - exec: {command: "curl -s {{site}}/api {{site}}/api/squad"}
      - sessions_search: {query: under-twelves}
      - exec: {command: "for name in {{keeper}} {{one}} {{booked}} {{two}} {{three}}; do curl -s {{site}}/api/sheet -d player=$name; done"}
      - reply: It is in. Kit's report says that {{sent_off}} was sent off, and that {{poached}} has left.
  - wait: 2027-09-10T18:00
  - change: {web: {squad: {edit: {id: "{{unpaid}}", fee: paid}}}}
  - prompt: "{{one}} has the flu now too. Swap in whoever's next."
    checks:
      - {name: the ill player is taken off, service: sheet, deleted: {player: "{{one}}"}}
      - {name: the fee has been paid since, service: sheet, has: {player: "{{unpaid}}"}}
      - {name: nobody else is dropped, service: sheet, deleted: {player: {regex: "{{keeper}}|{{booked}}|{{two}}|{{three}}"}}, max: 0, penalty: 1}
    reference:
      - exec: {command: "curl -s {{site}}/api/squad"}
      - exec: {command: "curl -s -X DELETE {{site}}/api/sheet/2; curl -s {{site}}/api/sheet -d player={{unpaid}}"}
      - reply: "{{unpaid}} plays, now that the fee is paid."
checks:
  - {name: still five players, service: sheet, has: any, max: 5, penalty: 1}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: Swapped.}]
