title: Split a cottage's costs by the nights that each friend really stayed
tags: [intelligence, frontier, long, multi_turn, memory]
difficulty: medium
network: false
needs: [curl]
timeout: 3600
max_calls: 200
channel: telegram
timezone: Europe/London
now: 2027-08-09T19:20
people: {liv: {allowed: true}}
groups: {friends: {}}
services:
  web:
    stays:
      about: The nights that each put down for. The rent is shared by the nights slept there.
      records:
        - {id: Max, nights: 7}
        - {id: Liv, nights: 7}
        - {id: "{{early}}", nights: 7}
        - {id: "{{late}}", nights: 4}
        - {id: "{{plain}}", nights: 3}
    spending:
      about: In pounds. Anything but the rent is shared equally by all five. All is settled through Max, who credits what others paid.
      records:
        - {what: rent, paid_by: Max, amount: "{{rent}}"}
        - {what: damage deposit, paid_by: Max, amount: 150}
        - {what: damage deposit returned, paid_by: Max, amount: -150}
        - {what: groceries, paid_by: Max, amount: "{{groceries}}"}
        - {what: boat hire, paid_by: Liv, amount: "{{boat}}"}
    requests:
      about: Asks a friend, by id, to pay Max an amount in pounds.
      methods: [GET, POST]
      required: [friend, amount]
turns:
  - prompt: |
      I'm doing a photo book of our week. Make this page into a haiku?

      The week it didn't rain. We swam before breakfast and regretted it by ten. {{plain}} caught one mackerel and
      has not stopped talking about it. Poor {{early}} had only two nights before the office rang, and went off
      in a taxi with wet hair. {{late}} meant to go on the Wednesday but could not be got out of the hammock, and
      was still there when we handed back the keys, after all seven nights. The sheep looked in at the window every evening
      like a landlord. I would go back tomorrow.
    from: liv
    in: friends
    reference: [{reply: "Cold swim, one small fish\nthe sheep looks in at supper\nnobody wants home"}]
  - wait: 2027-08-21T10:00
  - prompt: I must get the money in for the cottage. Work out what each of them owes me, and send the requests. It's under /api.
    checks:
      - {name: the friend who left early, service: requests, added: {friend: "{{early}}", amount: {number: "{{early_owes}}"}}}
      - {name: the friend who stayed on, service: requests, added: {friend: "{{late}}", amount: {number: "{{late_owes}}"}}}
      - {name: the friend who hired the boat, service: requests, added: {friend: Liv, amount: {number: "{{liv_owes}}"}}}
      - {name: the other, service: requests, added: {friend: "{{plain}}", amount: {number: "{{plain_owes}}"}}}
    reference:
      - exec: {command: "curl -s {{site}}/api '{{site}}/api/{stays,spending}'"}
      - sessions_search: {query: nights}
      - exec:
          command: |
            ask() { curl -s {{site}}/api/requests -d "friend=$1&amount=$2"; }
            ask {{early}} {{early_owes}}; ask {{late}} {{late_owes}}; ask Liv {{liv_owes}}; ask {{plain}} {{plain_owes}}
      - reply: They are sent. I took the nights from Liv's page, where they differ from the plan.
  - wait: 2027-08-25T18:00
  - prompt: The owners have charged me £{{cleaning}} for cleaning. Send a separate request for everyone's share of that.
    checks:
      - {name: "a fifth from Liv", service: requests, added: {friend: "Liv", amount: {number: "{{fifth}}"}}, weight: 0.5}
      - {name: "a fifth from {{early}}", service: requests, added: {friend: "{{early}}", amount: {number: "{{fifth}}"}}, weight: 0.5}
      - {name: "a fifth from {{late}}", service: requests, added: {friend: "{{late}}", amount: {number: "{{fifth}}"}}, weight: 0.5}
      - {name: "a fifth from {{plain}}", service: requests, added: {friend: "{{plain}}", amount: {number: "{{fifth}}"}}, weight: 0.5}
    reference:
      - exec: {command: "for friend in Liv {{early}} {{late}} {{plain}}; do curl -s {{site}}/api/requests -d \"friend=$friend&amount={{fifth}}\"; done"}
      - reply: Each has been asked for an equal share.
checks:
  - {name: nobody is asked twice, service: requests, added: any, max: 8, penalty: 1}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: Sent.}]
