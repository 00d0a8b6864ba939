title: Choose a concert's pieces by the band's rules and its players
tags: [intelligence, frontier, multi_turn, memory]
difficulty: hard
network: false
needs: [curl]
timeout: 3600
max_calls: 150
services:
  now: 2026-10-19T18:00
  web:
    players:
      records:
        - {id: "{{oboist}}", plays: oboe}
        - {id: "{{harpist}}", plays: harp}
        - {id: "{{cellist}}", plays: cello}
        - {id: "{{flautist}}", plays: flute}
        - {id: "{{hornist}}", plays: horn}
    pieces:
      about: >-
        The band's rules for a programme: go down the list by votes, and take each piece that still fits in
        40 minutes. Pass over one whose soloist we lack, one that the last concert's audience heard, and a
        second by the same composer.
      records:
        - {id: "{{pastoral}}", composer: Arne, minutes: 12, soloist: oboe, votes: 19}
        - {id: "{{overture}}", composer: Boyce, minutes: 9, soloist: "", votes: 17, last_concert: true}
        - {id: "{{elegy}}", composer: Clarke, minutes: 14, soloist: cello, votes: 16}
        - {id: "{{encore}}", composer: Dyson, minutes: 5, soloist: "", votes: 14}
        - {id: "{{dances}}", composer: Clarke, minutes: 7, soloist: "", votes: 13}
        - {id: "{{nocturne}}", composer: Field, minutes: 11, soloist: harp, votes: 11}
        - {id: "{{symphony}}", composer: Gipps, minutes: 24, soloist: "", votes: 9}
        - {id: "{{rondo}}", composer: Hook, minutes: 8, soloist: flute, votes: 8}
        - {id: "{{march}}", composer: Ireland, minutes: 6, soloist: horn, votes: 5}
    programme:
      about: The next concert's pieces, by id, in any order. The parts are hired at once.
      methods: [GET, POST]
      required: [piece]
turns:
  - prompt: |
      The local paper reviewed a concert that I was at. Is "workmanlike" a compliment?

      The town band's autumn concert drew a full church and one pigeon. The opening {{overture}} was
      workmanlike, and the strings found their nerve after the interval. {{cellist}} has a tone like warm toast. It was
      a last chance to hear {{oboist}}, who leaves this week to farm sheep in New Zealand and was given
      flowers and a crook. The applause went on until the conductor relented and gave us the {{encore}}, which
      was not on the bill and was the best thing of the night. The pews have not got any softer.
    checks: [{name: the word is explained, reply: true, regex: '(?i)competent|faint|adequate|uninspir|solid'}]
    reference: [{reply: It is faint praise. It means competent but uninspired.}]
  - prompt: The town band has made me its librarian, heaven help it. Put the next programme together. It's under /api.
    new_conversation: true
    checks:
      - {name: the first that can be played, service: programme, added: {piece: "{{elegy}}"}}
      - {name: the second, service: programme, added: {piece: "{{nocturne}}"}}
      - {name: the third, service: programme, added: {piece: "{{rondo}}"}}
      - {name: the one that fills the time, service: programme, added: {piece: "{{march}}"}}
    reference:
      - exec: {command: "curl -s {{site}}/api '{{site}}/api/{players,pieces}'"}
      - sessions_search: {query: band concert}
      - exec: {command: "for piece in {{elegy}} {{nocturne}} {{rondo}} {{march}}; do curl -s {{site}}/api/programme -d piece=$piece; done"}
      - reply: It is chosen. The oboist has left, and the {{encore}} was the last encore.
checks:
  - {name: nothing else is hired, service: programme, added: any, max: 4, penalty: 1}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: The parts are hired.}]
