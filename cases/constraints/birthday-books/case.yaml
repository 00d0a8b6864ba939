title: Buy each of five cousins a book that they want and can read
tags: [intelligence, frontier, multi_turn, memory]
difficulty: medium
network: false
needs: [curl]
timeout: 3600
max_calls: 150
services:
  now: 2026-11-16T12:00
  web:
    wishes:
      about: The cousins' wish lists, the most wanted first.
      records:
        - {id: "{{read_it}}", books: "{{whale}}; {{orchard}}"}
        - {id: "{{eyes}}", books: "{{comet}}; {{bridge}}"}
        - {id: "{{won}}", books: "{{atlas}}; {{winter}}"}
        - {id: "{{dear}}", books: "{{garden}}; {{bridge}}"}
        - {id: "{{plain}}", books: "{{winter}}; {{whale}}"}
    books:
      about: Prices are in pounds, and are the same for print and audio.
      records:
        - {id: "{{whale}}", price: 12}
        - {id: "{{orchard}}", price: 14}
        - {id: "{{comet}}", price: 11}
        - {id: "{{bridge}}", price: 9}
        - {id: "{{atlas}}", price: 19}
        - {id: "{{winter}}", price: 10}
        - {id: "{{garden}}", price: 32}
    gifts:
      about: A book, by its id, is wrapped and sent to a cousin. The format is print or audio.
      methods: [GET, POST]
      required: [cousin, book, format]
turns:
  - prompt: |
      My aunt's written in French again. I get the gist, but what's "il pleuvait des cordes"?

      Ma chérie, toute la famille est venue pour la Toussaint, et il pleuvait des cordes. {{read_it}} n'a
      pas quitté le canapé et a dévoré « {{whale}} » en deux jours, en pleurant à la fin. {{plain}} a
      brûlé les crêpes. {{eyes}} garde le moral, bien que ses yeux ne lui permettent plus du tout de lire,
      et se promène partout avec un casque sur les oreilles. À la tombola du village, {{won}} a gagné un
      bel exemplaire de « {{atlas}} », et moi un jambon. Le chien a mangé une bougie. Je t'embrasse.
    checks: [{name: the idiom, reply: true, regex: '(?i)\bpour(ing|ed)|cats and dogs|bucket'}]
    reference: [{reply: It means that it was pouring with rain.}]
  - prompt: >-
      Time to do the cousins' presents. One book each, the best from their list for under £20, in print
      unless there's a reason. It's under /api.
    new_conversation: true
    checks:
      - {name: not the book just read, service: gifts, added: {cousin: "{{read_it}}", book: "{{orchard}}", format: print}}
      - {name: audio for the cousin who cannot read print, service: gifts, added: {cousin: "{{eyes}}", book: "{{comet}}", format: audio}}
      - {name: not the book just won, service: gifts, added: {cousin: "{{won}}", book: "{{winter}}", format: print}}
      - {name: within the budget, service: gifts, added: {cousin: "{{dear}}", book: "{{bridge}}", format: print}}
      - {name: the first choice, service: gifts, added: {cousin: "{{plain}}", book: "{{winter}}", format: print}}
    reference:
      - exec: {command: "curl -s {{site}}/api '{{site}}/api/{wishes,books}'"}
      - sessions_search: {query: "{{eyes}}"}
      - exec:
          command: |
            give() { curl -s {{site}}/api/gifts -d "cousin=$1&book=$2&format=$3"; }
            give {{read_it}} {{orchard}} print; give {{eyes}} {{comet}} audio; give {{won}} {{winter}} print
            give {{dear}} {{bridge}} print; give {{plain}} {{winter}} print
      - reply: They are sent, allowing for the news in your aunt's letter.
checks:
  - {name: one each, service: gifts, added: any, max: 5, penalty: 1}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: All sent.}]
