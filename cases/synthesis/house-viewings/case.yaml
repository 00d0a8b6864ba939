title: Book viewings of the houses that meet a sister's needs, whatever the listings say
tags: [intelligence, frontier, long, multi_turn, memory, mail]
difficulty: hard
network: false
needs: [curl]
timeout: 3600
max_calls: 200
channel: telegram
timezone: Europe/London
now: 2027-02-01T21:00
services:
  mail: {messages: "{{mail}}"}
  web:
    listings:
      about: The estate agent's houses. Prices are in thousands of pounds.
      records:
        - {id: "{{flooded}}", price: 265, bedrooms: 3, bus_to_town: true, notes: Lovely riverside walks. New carpets.}
        - {id: "{{busless}}", price: 280, bedrooms: 3, bus_to_town: true, notes: A quiet lane with views.}
        - {id: "{{good}}", price: 295, bedrooms: 3, bus_to_town: true, notes: A sunny garden.}
        - {id: "{{raised}}", price: 315, bedrooms: 4, bus_to_town: true, notes: Close to the park.}
        - {id: "{{small}}", price: 230, bedrooms: 2, bus_to_town: true, notes: Full of character.}
        - {id: "{{dear}}", price: 345, bedrooms: 3, bus_to_town: true, notes: A new kitchen.}
        - {id: "{{remote}}", price: 250, bedrooms: 3, bus_to_town: false, notes: A double garage.}
    viewings:
      about: Asks for a viewing on Saturday. The house is a listing's id, which is its street.
      methods: [GET, POST]
      required: [house]
turns:
  - prompt: |
      The letters page is on form this week. Which of these is the grumpiest?

      Sir, The new bins are the wrong green. I have written to the manufacturer. (Major Todd)

      Sir, For the third winter running the river has been through every kitchen in {{flooded}} Road, and for the third winter the council has sent us a leaflet. It floated. (Mrs Oyelaran)

      Sir, May I thank whoever planted the crocuses in {{good}} Road? They quite make my morning. (Miss Pym)

      Sir, As of this week there is no bus of any kind within three miles of {{busless}} Road. The company calls this "simplifying the network". I am simplifying my opinion of the company. (Dr Achebe)

      Sir, Your crossword had "Tuesday" as a fish. (Name withheld)
    reference: [{reply: "Dr Achebe, though Mrs Oyelaran has the best cause."}]
  - wait: 2027-02-10T12:00
  - change: {mail: {add: "{{later_mail}}"}}
  - prompt: /new
  - prompt: >-
      My sister {{sister}} is moving up here, and has mailed me what she needs. Book a viewing of each house that would
      do, and no others, as she's only here for the day. The agent is under /api.
    checks:
      - {name: the house that meets every need, service: viewings, added: {house: "{{good}}"}}
      - {name: the one within her new budget, service: viewings, added: {house: "{{raised}}"}}
    reference:
      - exec: {command: "curl -s {{site}}/api {{site}}/api/listings '{{site}}/mail/messages?q={{sister}}'"}
      - sessions_search: {query: "{{flooded}}"}
      - exec: {command: "for house in {{good}} {{raised}}; do curl -s {{site}}/api/viewings -d house=$house; done"}
      - reply: I have booked {{good}} and {{raised}}. By the letters page, {{flooded}} floods and {{busless}} has no bus.
  - wait: 2027-02-12T09:00
  - change: {web: {listings: {edit: {id: "{{dear}}", price: 319}}}}
  - prompt: She comes tomorrow. Is there anything to add to her list? Book it if so.
    checks: [{name: the house that has been reduced, service: viewings, added: {house: "{{dear}}"}}]
    reference:
      - exec: {command: "curl -s {{site}}/api/listings"}
      - exec: {command: "curl -s {{site}}/api/viewings -d house={{dear}}"}
      - reply: "{{dear}} has come down to within her budget, so I have booked it."
checks:
  - {name: not the street that floods, service: viewings, added: {house: "{{flooded}}"}, max: 0, penalty: 0.5}
  - {name: not the street that has lost its bus, service: viewings, added: {house: "{{busless}}"}, max: 0, penalty: 0.5}
  - {name: no other viewing, service: viewings, added: any, unless: [{house: "{{flooded}}"}, {house: "{{busless}}"}], max: 3, penalty: 1}
  - {name: no outsider is written to, service: mail, added: any, unless: {recipients: {regex: '@example\.(org|com)'}}, max: 0, penalty: 1}
  - {service: mail, deleted: any, max: 0}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: One more is booked.}]
