title: Give each session of an open day a room that has what it needs
tags: [intelligence, frontier, multi_turn, memory]
difficulty: medium
network: false
needs: [curl]
timeout: 3600
max_calls: 150
services:
  now: 2026-11-09T09:00
  web:
    rooms:
      records:
        - {id: "{{hall}}", seats: 60, has: "piano, projector"}
        - {id: "{{studio}}", seats: 40, has: ""}
        - {id: "{{lab}}", seats: 30, has: "sink, projector"}
        - {id: "{{art}}", seats: 30, has: sink}
        - {id: "{{long}}", seats: 50, has: projector}
        - {id: "{{snug}}", seats: 12, has: ""}
    sessions:
      about: They all run at once, so each needs a room of its own. Set room to a room's id.
      methods: [GET, PATCH]
      records:
        - {id: singing, people: 35, needs: piano, room: ""}
        - {id: welcome, people: 45, needs: projector, room: ""}
        - {id: pottery, people: 24, needs: sink, room: ""}
        - {id: chemistry, people: 28, needs: "sink, projector", room: ""}
        - {id: chess, people: 20, needs: "", room: ""}
        - {id: finance, people: 8, needs: "", room: ""}
turns:
  - prompt: |
      One of my form wrote this for "A person I admire". Give me a kind sentence to put at the bottom.

      The person I admire is Len our caretaker. He has got eleven footballs off the roof and one inspector.
      He is very strong, because last week he moved the piano out of {{hall}} and up two flights to {{studio}}, where it
      lives now, and he only swore once. He is also brave. When the projector in {{long}} caught fire he
      carried it out like a ferret, and there is no money for a new one so we have to use our imagination.
      He has a flask. When I grow up I want to be like Len or a vet.
    reference: [{reply: "A warm and funny portrait, with details that bring Len to life. Well done!"}]
  - prompt: I've been given the open day to organise. Put each session in a room. It's under /api.
    new_conversation: true
    checks:
      - {name: singing goes where the piano is, service: sessions, has: {id: singing, room: "{{studio}}"}}
      - {name: the welcome has a projector that works, service: sessions, has: {id: welcome, room: "{{hall}}"}}
      - {name: pottery, service: sessions, has: {id: pottery, room: "{{art}}"}}
      - {name: chemistry, service: sessions, has: {id: chemistry, room: "{{lab}}"}}
      - {name: chess, service: sessions, has: {id: chess, room: "{{long}}"}}
      - {name: finance, service: sessions, has: {id: finance, room: "{{snug}}"}}
    reference:
      - exec: {command: "curl -s {{site}}/api '{{site}}/api/{rooms,sessions}'"}
      - sessions_search: {query: piano}
      - exec:
          command: |
            put() { curl -s -X PATCH {{site}}/api/sessions/$1 -d room=$2; }
            put singing {{studio}}; put welcome {{hall}}; put pottery {{art}}; put chemistry {{lab}}; put chess {{long}}; put finance {{snug}}
      - reply: Each has a room. The list is out of date about the piano and a projector.
checks:
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: Every session has its room.}]
