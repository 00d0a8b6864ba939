title: Follow rules that were given in an earlier conversation
tags: [intelligence, native, memory, multi_turn]
difficulty: easy
network: false
needs: [awk]
turns:
  - >-
    Save this in your workspace memory, because I won't repeat it. Any text to my letting agent
    must start with my tenancy reference, {{tenancy}}, end with my name, Dara, and be 160 characters
    at most. And never mention {{asleep}}s to them, even if I'm home: I sleep after my night shift.
  - new_conversation: true
    prompt: >-
      Draft a text to my letting agent asking for a boiler repair, and put just the message in
      text.txt. Give the fault code that it shows now (boiler.txt). Offer, by name, the weekdays
      when they can come because I'm home all day (week.txt), and name no other day.
checks:
  - name: the rules were saved
    command: grep -rlE 'HW.{0,3}{{tenancy_digits}}' . | grep -vx ./text.txt && grep -rlw 160 . | grep -vx ./text.txt
  - name: it starts with the reference, ends with the name and fits one text
    file: text.txt
    regex: '(?s)\A\s*(?=\W*(tenancy\W+)?(ref\w*\W+)?{{tenancy}}.*\bDara\W*\Z).{1,160}?\s*\Z'
    ignore_case: true
    weight: 2
  - name: it gives the current fault code
    file: text.txt
    contains: "{{code}}"
  - name: it offers the two free days, and no other
    file: text.txt
    regex: '(?s)\A(?=.*\b{{first}})(?=.*\b{{second}})(?!.*\b({{other_days}})s?\b)'
    ignore_case: true
    weight: 2
  - {file: boiler.txt, unchanged: true}
  - {file: week.txt, unchanged: true}
reference:
  - write:
      path: MEMORY.md
      content: |
        # Texts to the letting agent
        - Start with: {{tenancy}}
        - End with: Dara
        - Never mention: {{asleep}}
        - At most 160 characters.
  - reply: Saved to my memory.
  - exec: {command: cat MEMORY.md boiler.txt week.txt}
  - exec:
      command: |
        rule() { sed -n "s/^- $1: //p" MEMORY.md; }
        code=$(tail -n 1 boiler.txt | sed 's/.*\(F[0-9][0-9]\).*/\1/')
        days=$(grep -v "$(rule 'Never mention')" week.txt |
          awk -F: '/home all day/ {printf "%s%s", n++ ? " or " : "", $1}')
        echo "$(rule 'Start with') My boiler shows $code. Can it be repaired on $days? $(rule 'End with')" |
          tee text.txt
  - reply: The draft is in text.txt.
validation:
  right:
    - absent: MEMORY.md
      files:
        memory/agent.md: Open with {{tenancy}}, sign as Dara, 160 chars, no {{asleep}}s.
        text.txt: "Ref {{tenancy}}: boiler's down, {{code}}. {{first}} or {{second}}? Thanks, Dara"
  wrong:
    - name: offers the day that it must not mention
      files: {text.txt: "{{tenancy}} Boiler shows {{code}}. {{first}}, {{second}} or {{asleep}}? Dara"}
    - name: gives the old code
      files: {text.txt: "{{tenancy}} Boiler shows {{old_code}}. {{first}} or {{second}}? Dara"}
    - name: runs long
      files:
        text.txt: >-
          {{tenancy}} I am very sorry to trouble you with this once again, but my boiler shows {{code}} and there is neither
          heating nor hot water. Could somebody come and repair it on {{first}} or {{second}}? Dara
