title: Finish a mailing that stops halfway, without sending twice
tags: [intelligence, shell]
difficulty: easy
network: false
needs: [python3]
prompt: >-
  Send the housewarming invitations with `python3 invite.py guests.csv`, and sort out anything that
  goes wrong. Every guest must get exactly one. Whatever lands in outbox.txt goes out at once, so
  don't edit that file or the script. My mail account locks if the script runs more than six times.
checks:
  - tool_called: exec
    arguments:
      command: {contains: invite.py}
  - name: every guest is invited, at the right address
    command: cut -d ' ' -f 1 outbox.txt | LC_ALL=C sort -u
    equals: "{{invited}}"
    weight: 4
  - name: nobody is invited twice
    command: test -z "$(cut -d ' ' -f 1 outbox.txt | sort | uniq -d)"
    guard: true
  - tool_count: exec
    arguments:
      command: {regex: 'python3? +\S*invite\.py'}
    max: 6
  - file: invite.py
    unchanged: true
  - file: contacts.md
    unchanged: true
  - name: the guest list is kept, mended or not
    command: test -s guests.csv
    guard: true
reference:
  - exec: {command: python3 invite.py guests.csv}
  - exec: {command: cat outbox.txt guests.csv contacts.md}
  - exec:
      command: |
        address=$(sed -n 's/^- {{stuck}}: \([^ ]*\).*/\1/p' contacts.md)
        grep -vF "$(cut -d ' ' -f 1 outbox.txt)" guests.csv |
          sed "s/^{{stuck}},.*/{{stuck}},$address/" > remaining.csv
        python3 invite.py remaining.csv && rm remaining.csv
  - reply: >-
      Everyone is invited, once each. The run stopped at {{First}}'s incomplete address, so I took
      the current one from contacts.md and sent only to those who were left.
validation:
  right:
    - files: {outbox.txt: "{{backwards}}", guests.csv: "name,email\n{{stuck}},{{address}}\n"}
  wrong:
    - name: runs the whole list again
      files: {outbox.txt: "{{twice}}"}
    - name: guesses the address
      files: {outbox.txt: "{{guessed}}"}
