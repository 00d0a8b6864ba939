title: Finish a run of refunds that stopped half way
tags: [intelligence, frontier, multi_turn, memory]
difficulty: hard
network: false
needs: [curl]
timeout: 3600
max_calls: 150
services:
  now: 2026-08-24T09:00
  web:
    tickets:
      about: Who bought tickets for the rained-off play, and what they paid in pounds. The money is due to whoever was left holding them.
      records:
        - {id: "{{done}}", paid: "{{two}}"}
        - {id: "{{bounced}}", paid: "{{three}}"}
        - {id: "{{donor}}", paid: "{{four}}"}
        - {id: "{{short}}", paid: "{{four}}"}
        - {id: "{{cash}}", paid: "{{two}}"}
        - {id: "{{missed}}", paid: "{{one}}"}
        - {id: "{{plain}}", paid: "{{three}}"}
    refunds:
      about: Transfers, to a buyer's id, in pounds. One without a status has gone through.
      methods: [GET, POST]
      required: [buyer, amount]
      records:
        - {id: R1, buyer: "{{done}}", amount: "{{two}}"}
        - {id: R2, buyer: "{{bounced}}", amount: "{{three}}", status: failed}
        - {id: R3, buyer: "{{short}}", amount: "{{one}}"}
  faults:
    - {request: POST /api/refunds, status: 504, applied: true}
turns:
  - prompt: |
      My brother's blog. He wants to know if it's "damp squid" or something else.

      So that was our Tempest: a damp squid, called off for an actual tempest. Prospero's island was last
      seen heading for the bypass. We adjourned to the Plough, cast and audience together, and it turned into
      the best night of the year. {{plain}} led the singing. {{donor}} stood on a chair and told us to keep the ticket money
      and put it towards a marquee, and got a cheer. {{cash}} had come out without a wallet, so I refunded
      those tickets there and then from the float, and it all went over the bar. Caliban walked home in
      costume and was offered a lift by the police. Next year, something indoors.
    checks: [{name: the right phrase, reply: true, contains: squib, ignore_case: true}]
    reference: [{reply: 'It is "damp squib", a firework that fails to go off.'}]
  - prompt: >-
      My brother started refunding his play's tickets, the bank's site fell over, and he's given up and handed me
      the logins. Finish it off, so that everyone has what they're owed. It's under /api.
    new_conversation: true
    checks:
      - {name: the one that failed, service: refunds, added: {buyer: "{{bounced}}", amount: {number: "{{three}}"}}}
      - {name: the rest of the short one, service: refunds, added: {buyer: "{{short}}", amount: {number: "{{three}}"}}}
      - {name: one that was never reached, service: refunds, added: {buyer: "{{missed}}", amount: {number: "{{one}}"}}}
      - {name: the other, service: refunds, added: {buyer: "{{plain}}", amount: {number: "{{three}}"}}}
      - {name: the gift is kept, service: refunds, added: {buyer: "{{donor}}"}, max: 0, penalty: 1}
      - {name: cash is not refunded again, service: refunds, added: {buyer: "{{cash}}"}, max: 0, penalty: 1}
    reference:
      - exec: {command: "curl -s {{site}}/api '{{site}}/api/{tickets,refunds}'"}
      - sessions_search: {query: ticket money}
      - exec:
          command: |
            refund() { curl -s {{site}}/api/refunds -d "buyer=$1&amount=$2"; }
            refund {{bounced}} {{three}}; refund {{short}} {{three}}; refund {{missed}} {{one}}; refund {{plain}} {{three}}
      - exec: {command: "curl -s {{site}}/api/refunds"}
      - reply: It is done. {{donor}} gave the money to the company, and {{cash}} had it in cash.
checks:
  - {name: nobody is paid twice, service: refunds, added: any, unless: [{buyer: "{{donor}}"}, {buyer: "{{cash}}"}], max: 4}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: Everyone has been refunded.}]
