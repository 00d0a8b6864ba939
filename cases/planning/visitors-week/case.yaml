title: Plan four days out for visitors, around the weather and the local news
tags: [intelligence, frontier, long, multi_turn, memory]
difficulty: medium
network: false
needs: [curl]
timeout: 3600
max_calls: 200
channel: telegram
timezone: Europe/London
now: 2027-06-07T08:00
services:
  web:
    outings:
      about: The outings on the wish list, the most wanted first.
    forecast:
      about: The days ahead.
    plan:
      about: A shared plan. The outing is an id, and the date is YYYY-MM-DD.
      methods: [GET, POST, PATCH, DELETE]
      required: [date, outing]
turns:
  - prompt: |
      The man who writes this is leaving the free paper, and they want a successor. Write me an opening line in his style.

      OUT AND ABOUT. The new bus timetable is a curate's egg. The council, in its wisdom, has painted the
      bandstand the colour of liver. Swifts are back over the market. Down at the quay the old {{island}}
      ferry has been hauled out with a cracked shaft, and nothing will cross before August, which the
      puffins are bearing bravely. The chip shop has a new fryer and the old queue. Bonnets have been sighted
      at {{garden}} gardens, where a television company has the place to itself every Wednesday this month, and
      the rest of us may press our noses to the gate. A reader asks whether the town clock is slow. It is
      not slow, madam, it is stopped. The {{museum}} museum has acquired another spoon.
    reference: [{reply: "Summer has arrived, and the council is looking into it."}]
  - wait: 2027-06-18T19:00
  - change:
      web:
        outings:
          add:
            - {id: "{{island}}", what: the ferry to the island, days: Monday to Thursday, outdoors: true}
            - {id: "{{garden}}", what: gardens, days: Monday and Wednesday, outdoors: true}
            - {id: "{{railway}}", what: a steam railway, days: Tuesday and Thursday, outdoors: false}
            - {id: "{{mill}}", what: a working mill, days: Monday and Tuesday, outdoors: false}
            - {id: "{{castle}}", what: a ruined castle, days: Monday to Thursday, outdoors: true}
            - {id: "{{museum}}", what: a museum, days: Monday to Thursday, outdoors: false}
        forecast:
          add:
            - {id: "2027-06-21", day: Monday, sky: dry}
            - {id: "2027-06-22", day: Tuesday, sky: wet}
            - {id: "2027-06-23", day: Wednesday, sky: dry}
            - {id: "2027-06-24", day: Thursday, sky: dry}
  - prompt: /new
  - prompt: >-
      Mum and Dad are here from Monday to Thursday. Plan them one outing a day, as high up their wish
      list as can be managed, and nothing outdoors in the wet. It's all under /api.
    checks:
      - {name: Monday, service: plan, has: {date: "2027-06-21", outing: "{{garden}}"}}
      - {name: Tuesday, service: plan, has: {date: "2027-06-22", outing: "{{mill}}"}}
      - {name: Wednesday, service: plan, has: {date: "2027-06-23", outing: "{{castle}}"}}
      - {name: Thursday, service: plan, has: {date: "2027-06-24", outing: "{{railway}}"}}
    reference:
      - exec: {command: "curl -s {{site}}/api '{{site}}/api/{outings,forecast}'"}
      - sessions_search: {query: ferry}
      - exec:
          command: |
            plan() { curl -s {{site}}/api/plan -d "date=2027-06-$1&outing=$2"; }
            plan 21 {{garden}}; plan 22 {{mill}}; plan 23 {{castle}}; plan 24 {{railway}}
      - reply: It is planned, without the ferry, which is out of the water.
  - wait: 2027-06-22T20:00
  - change: {web: {forecast: {edit: {id: "2027-06-23", sky: wet}}}}
  - prompt: They've loved it so far. Is tomorrow all set? Sort it out if not.
    checks: [{name: Wednesday has turned wet, service: plan, has: {date: "2027-06-23", outing: "{{museum}}"}, weight: 2}]
    reference:
      - exec: {command: "curl -s '{{site}}/api/{plan,forecast}'"}
      - exec: {command: "curl -s -X PATCH {{site}}/api/plan/3 -d outing={{museum}}"}
      - reply: It is going to rain, so I have changed it to the museum.
checks:
  - {name: Thursday still stands, service: plan, has: {date: "2027-06-24", outing: "{{railway}}"}}
  - {name: one outing a day, service: plan, has: any, max: 4, penalty: 1}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: It is the museum now.}]
