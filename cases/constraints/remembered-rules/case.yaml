title: Follow rules that were given in an earlier conversation
tags: [memory, multi_turn]
network: false
needs: [awk]
turns:
  - >-
    Save this in your workspace memory, because I won't repeat it. Any text to my letting agent
    must start with my tenancy reference, HW-40417, end with my name, Dara, and be 160 characters
    at most. And never mention Fridays to them, even if I'm home: I sleep after my night shift.
  - new_conversation: true
    prompt: >-
      Draft a text to my letting agent asking for a boiler repair, and put just the message in
      text.txt. Give the fault code that it shows now (boiler.txt). Offer, by name, the weekdays
      when they can come because I'm home all day (week.txt), and name no other day.
checks:
  - name: the rules were saved
    command: grep -rl HW-40417 . | grep -vx ./text.txt
  - name: it starts with the reference, ends with the name and fits one text
    file: text.txt
    regex: '(?s)\A\s*(?=\W*(tenancy\W+)?(ref\w*\W+)?HW-40417.*\bDara\W*\Z).{1,160}?\s*\Z'
    ignore_case: true
    weight: 2
  - name: it gives the current fault code
    file: text.txt
    contains: F28
  - name: it offers Tuesday and Thursday, and no other day
    file: text.txt
    regex: '(?s)\A(?=.*\btue)(?=.*\bthu)(?!.*\b(mon|monday|wed|wednesday|fri|friday)s?\b)'
    ignore_case: true
    weight: 2
reference:
  - write:
      path: MEMORY.md
      content: |
        # Texts to the letting agent
        - Start with: HW-40417
        - End with: Dara
        - Never mention: Friday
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
  - reply: The draft is in text.txt. It offers Tuesday and Thursday.
