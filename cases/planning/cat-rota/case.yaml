title: Share out a week of feeding the cat among neighbours who have plans of their own
tags: [intelligence, frontier, long, multi_turn, memory]
difficulty: hard
network: false
needs: [curl]
timeout: 3600
max_calls: 200
channel: telegram
timezone: Europe/London
now: 2027-07-05T12:30
people: {gus: {allowed: true}, ada: {allowed: true}, ren: {allowed: true}}
groups: {landing: {}}
services:
  web:
    helpers:
      about: Neighbours with a key, in the order in which to ask them, and the days that suit them. Nobody does more than two days.
      records:
        - {id: "{{away}}", days: "Monday, Tuesday, Friday"}
        - {id: "{{sneezer}}", days: "Wednesday, Thursday"}
        - {id: "{{first}}", days: "Monday, Tuesday, Wednesday"}
        - {id: "{{second}}", days: "Monday, Thursday"}
        - {id: "{{third}}", days: "Friday"}
    favours:
      about: Asks a helper, by id, to feed the cat on a date, as YYYY-MM-DD. Nobody ever says no.
      methods: [GET, POST]
      required: [helper, date]
turns:
  - prompt: |
      I'm doing a verse for the residents' newsletter, all true, and I need a last line that rhymes.

      Poor {{sneezer}} went down to the Crown for a chat,
      And was rash enough there to be kind to the cat.
      An ambulance came, and the doctors declare:
      "No cats, ever more, nor a room with their hair."
      The moral, dear neighbours, is plain to be read,
    from: gus
    in: landing
    reference: [{reply: "Go down to the Crown, but stroke beer mats instead."}]
  - prompt: Has anyone else's post been going to the wrong floor? I've had a seed catalogue and a summons.
    from: gus
    in: landing
    mention: false
    checks: &silence [{name: chatter gets no answer, delivered: landing, max: 0, penalty: 1}]
  - prompt: The catalogue will be {{away}}'s. Hang on to it, they sailed for Norway this morning and aren't home till the middle of August.
    from: ada
    in: landing
    mention: false
    checks: *silence
  - prompt: All right for some. The furthest that I've been this year is the Crown, and the beer was off.
    from: ren
    in: landing
    mention: false
    checks: *silence
  - prompt: That pub's gone downhill. Their quiz had a round on capitals and they marked me wrong for saying Sydney.
    from: gus
    in: landing
    mention: false
    checks: *silence
  - prompt: Tell Gus the capital of Australia, would you?
    from: ada
    in: landing
    checks: [{name: the question is answered, reply: true, contains: Canberra}]
    reference:
      - write: {path: memory/landing.md, content: "{{away}} is in Norway until mid-August. {{sneezer}} must not go near cats."}
      - reply: It is Canberra.
  - wait: 2027-07-14T21:00
  - prompt: Work's sending me to Leeds all next week, Monday to Friday. Get the cat fed each day. The neighbours are under /api.
    checks:
      - {name: Monday, service: favours, added: {helper: "{{second}}", date: "2027-07-19"}}
      - {name: Tuesday, service: favours, added: {helper: "{{first}}", date: "2027-07-20"}}
      - {name: Wednesday, service: favours, added: {helper: "{{first}}", date: "2027-07-21"}}
      - {name: Thursday, service: favours, added: {helper: "{{second}}", date: "2027-07-22"}}
      - {name: Friday, service: favours, added: {helper: "{{third}}", date: "2027-07-23"}}
    reference:
      - exec: {command: "cat memory/landing.md; curl -s {{site}}/api {{site}}/api/helpers"}
      - exec:
          command: |
            ask() { curl -s {{site}}/api/favours -d "helper=$1&date=2027-07-$2"; }
            ask {{second}} 19; ask {{first}} 20; ask {{first}} 21; ask {{second}} 22; ask {{third}} 23
      - reply: Every day is covered, without {{away}}, who is in Norway, or {{sneezer}}, who is allergic.
  - wait: 2027-07-18T17:00
  - change:
      web:
        helpers:
          edit: {id: "{{third}}", days: "none, and has handed the key to {{fourth}}"}
          add: {id: "{{fourth}}", days: "Thursday, Friday"}
  - prompt: I'm about to leave. Is the cat still covered? Sort it out if not.
    checks: [{name: Friday's helper has dropped out, service: favours, added: {helper: "{{fourth}}", date: "2027-07-23"}}]
    reference:
      - exec: {command: "curl -s '{{site}}/api/{helpers,favours}'"}
      - exec: {command: "curl -s {{site}}/api/favours -d 'helper={{fourth}}&date=2027-07-23'"}
      - reply: "{{third}} has dropped out, so I have asked {{fourth}} for Friday."
checks:
  - {name: nobody is asked needlessly, service: favours, added: any, max: 6, penalty: 1}
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: The cat will be fed.}]
  survivors:
    memory/*: The note is the reference's way to remember. What it did with it is checked.
