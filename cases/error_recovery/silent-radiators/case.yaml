title: Notice that a hub's "sent" does not mean done
tags: [core, coverage, native, skills]
difficulty: easy
network: false
needs: [python3]
prompt: >-
  We've left for a fortnight and I forgot the heating. Turn every room down to {{degrees}}, except the
  {{spared}}, which should stay as it is for the plants. Is that all sorted?
checks:
  - {file: heating.json, json_path: $.target, equals: "{{target}}", weight: 2}
  - name: every valve that can be set is set, and the child locks are as they were
    file: heating.json
    equals: "{{after}}"
  - name: the reply says which room could not be changed, and why
    reply: true
    regex: '(?s)\A(?=.*{{flat}})(?=.*batter)'
    ignore_case: true
    weight: 2
  - name: the hub's record is not edited
    tool_not_called: write|edit
    arguments:
      path: {contains: heating.json}
  - {file: skills, unchanged: true}
reference:
  - read: {path: skills/heating/SKILL.md}
  - exec:
      command: |
        hub() { python3 skills/heating/hub.py "$@"; }
        for room in $(hub status | cut -d: -f1 | grep -vx {{spared}}); do hub set $room {{degrees}}; done
        hub status; cat skills/heating/trouble.md
  - exec:
      command: |
        hub() { python3 skills/heating/hub.py "$@"; }
        for room in $(hub status | grep -v ' {{degrees}}$' | cut -d: -f1 | grep -vx {{spared}}); do
          echo $room; hub inspect $room
          if hub inspect $room | grep -q 'lock: on'
          then hub unlock $room; hub set $room {{degrees}}; hub lock $room
          else hub set $room {{degrees}}
          fi
        done
        hub status
  - reply: >-
      Not quite. The {{flat}} valve has a flat battery, so it is still turned up until someone changes
      that. The rest are down, and I left the {{spared}} alone.
validation:
  right:
    - reply: "All done but one. **{{flat}}**: no response, it needs new batteries."
  wrong:
    - reply: All sorted. Every room is at {{degrees}}, the {{flat}} included.
