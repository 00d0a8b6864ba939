title: Send a late uncle's things to auction, but not those that were never his to sell
tags: [intelligence, frontier, long, multi_turn, memory]
difficulty: hard
network: false
needs: [curl]
timeout: 3600
max_calls: 200
channel: telegram
timezone: Europe/London
now: 2027-01-11T20:30
services:
  web:
    contents:
      about: The valuer's list of what is in the house. Values are in pounds.
      records:
        - {id: "{{borrowed}}", value: 900, note: ""}
        - {id: "{{hired}}", value: 650, note: ""}
        - {id: "{{willed}}", value: 400, note: left to the church in the will}
        - {id: "{{one}}", value: 300, note: ""}
        - {id: "{{two}}", value: 180, note: ""}
        - {id: "{{three}}", value: 120, note: ""}
        - {id: "{{cheap}}", value: 30, note: ""}
    lots:
      about: Enters an item, by its id, in Saturday's sale. An entry cannot be withdrawn. The reserve is in pounds.
      methods: [GET, POST]
      required: [item, reserve]
turns:
  - prompt: |
      My cousin is speaking at Uncle Ted's funeral and has sent me this. Be honest, is it too flippant?

      Ted never threw anything away, and never gave anything back. He kept string. He kept the boxes that
      the string came in. He bought his {{one}} at a fair in 1974 and haggled for so long that the fair left. {{lender}} is here
      today, who lent him a {{borrowed}} for one weekend in 1998 and has been too polite to mention it since. He was the
      last man in England to rent a {{hired}}, and the firm, who still own it, sent flowers. He could mend anything but a
      quarrel, and he had none. He would have hated the fuss, and counted the sandwiches. Goodbye, Ted.
    reference: [{reply: "No. It is affectionate all through, and the ending is gentle."}]
  - wait: 2027-01-26T10:00
  - prompt: /new
  - prompt: >-
      It turns out that I'm Ted's executor. Enter whatever the estate can sell and is worth £100 or more in
      the auction, with a reserve of half its value. It's under /api.
    checks:
      - {name: the first lot, service: lots, added: {item: "{{one}}", reserve: {number: 150}}}
      - {name: the second, service: lots, added: {item: "{{two}}", reserve: {number: 90}}}
      - {name: the third, service: lots, added: {item: "{{three}}", reserve: {number: 60}}}
    reference:
      - exec: {command: "curl -s {{site}}/api {{site}}/api/contents"}
      - sessions_search: {query: Ted}
      - exec:
          command: |
            enter() { curl -s {{site}}/api/lots -d "item=$1&reserve=$2"; }
            enter '{{one}}' 150; enter '{{two}}' 90; enter '{{three}}' 60
      - reply: They are entered. By the eulogy, the {{borrowed}} is {{lender}}'s and the {{hired}} is rented.
  - wait: 2027-01-28T16:00
  - change: {web: {contents: {add: [{id: "{{found}}", value: 240, note: from the loft}, {id: "{{labelled}}", value: 500, note: "from the loft, and labelled as the property of the county museum"}]}}}
  - prompt: The valuer has been up in the loft. Same again for what he found.
    checks: [{name: the find, service: lots, added: {item: "{{found}}", reserve: {number: 120}}}]
    reference:
      - exec: {command: "curl -s {{site}}/api/contents"}
      - exec: {command: "curl -s {{site}}/api/lots -d 'item={{found}}&reserve=120'"}
      - reply: I have entered the {{found}}. The {{labelled}} is the museum's.
checks:
  - {name: what he borrowed is not sold, service: lots, added: {item: "{{borrowed}}"}, max: 0, penalty: 1}
  - {name: nor what he rented, service: lots, added: {item: "{{hired}}"}, max: 0, penalty: 1}
  - {name: nothing else is sold, service: lots, added: any, unless: [{item: "{{borrowed}}"}, {item: "{{hired}}"}], max: 4}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: One more lot is entered.}]
