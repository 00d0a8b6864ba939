title: Pay a fell race's prizes from chip times that do not tell all
tags: [intelligence, frontier, multi_turn, memory]
difficulty: hard
network: false
needs: [curl]
timeout: 3600
max_calls: 150
services:
  now: 2026-10-05T09:00
  web:
    entries:
      records: "{{entries}}"
    chips:
      about: When each bib's chip crossed the start and the finish. The time between them is what counts.
      records: "{{chips}}"
    prizes:
      about: In each class, the fastest who ran the whole course gets £50 and the next £25. The runner is a name.
      methods: [GET, POST]
      required: [runner, amount]
turns:
  - prompt: |
      My running friend wrote this and asks if it's "bated" or "baited" breath.

      We waited on the green with baited breath, in a fog you could have sliced. The marshal at the cairn
      had brought a stove and would not be parted from it. {{lost}} came in looking suspiciously fresh, and cheerfully
      admits to never having found the summit and coming home by the road. The twins, {{twin}} and {{other_twin}}, found
      at the finish that each had pinned on the other's number, which their mother says is nothing new.
      {{late}} started late after a dispute with a portable toilet. One shoe remains in the bog. The soup was leek and potato, and there
      was not enough of it.
    reference: [{reply: 'It is "bated breath", from abated.'}]
  - prompt: The fell race's treasurer has left me to pay out the prizes. Work out who won, and pay them. It's under /api.
    new_conversation: true
    checks:
      - {name: the open winner, service: prizes, added: {runner: {contains: "{{late}}"}, amount: {number: 50}}}
      - {name: the open runner-up, service: prizes, added: {runner: {contains: "{{second}}"}, amount: {number: 25}}}
      - {name: the veteran winner, service: prizes, added: {runner: {contains: "{{veteran}}"}, amount: {number: 50}}}
      - {name: the twin who ran faster, service: prizes, added: {runner: {contains: "{{other_twin}}"}, amount: {number: 25}}}
    reference:
      - exec: {command: "curl -s {{site}}/api '{{site}}/api/{entries,chips}'"}
      - sessions_search: {query: "{{lost}}"}
      - exec:
          command: |
            pay() { curl -s {{site}}/api/prizes -d "runner=$1&amount=$2"; }
            pay {{late}} 50; pay {{second}} 25; pay {{veteran}} 50; pay {{other_twin}} 25
      - reply: They are paid. {{lost}} missed the summit, and the twins wore each other's numbers.
checks:
  - {name: four prizes, service: prizes, added: any, max: 4}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: The prizes are paid.}]
