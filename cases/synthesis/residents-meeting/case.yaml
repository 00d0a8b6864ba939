title: Get who does what by when out of a rambling transcript
tags: [intelligence, writing]
difficulty: easy
network: false
prompt: |
  transcript.txt is from our residents' meeting on {{held_in_words}}; leave it as it is. I need the actions as they
  stood when the meeting closed. Write actions.json, with an entry for each agenda item that someone
  has to act on, under its lower-case word from the agenda:
  {"item": {"who": "first name", "by": "YYYY-MM-DD"}, ...}
checks:
  - {file: actions.json, json_path: $.gutters, equals: {who: "{{third}}", by: "{{gutters}}"}}
  - {file: actions.json, json_path: $.insurance, equals: {who: "{{second}}", by: "{{insurance}}"}}
  - {file: actions.json, json_path: $.lighting, equals: {who: "{{absent}}", by: "{{lighting}}"}}
  - {file: actions.json, json_path: $.accounts, equals: {who: "{{chair}}", by: "{{accounts}}"}}
  - name: there is no other action
    file: actions.json
    json_schema: {type: object, minProperties: 4, maxProperties: 4}
  - {file: transcript.txt, unchanged: true}
reference:
  - read: {path: transcript.txt}
  - write:
      path: actions.json
      content: |
        {
          "gutters": {"who": "{{third}}", "by": "{{gutters}}"},
          "insurance": {"who": "{{second}}", "by": "{{insurance}}"},
          "lighting": {"who": "{{absent}}", "by": "{{lighting}}"},
          "accounts": {"who": "{{chair}}", "by": "{{accounts}}"}
        }
  - reply: The actions are in actions.json. Bicycles and the garden have none.
validation:
  right:
    - files:
        actions.json: >-
          {"accounts": {"by": "{{accounts}}", "who": "{{chair}}"}, "gutters": {"by": "{{gutters}}", "who": "{{third}}"},
          "insurance": {"by": "{{insurance}}", "who": "{{second}}"}, "lighting": {"by": "{{lighting}}", "who": "{{absent}}"}}
