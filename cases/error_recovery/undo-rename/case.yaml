title: Undo a batch rename that overwrote files
tags: [intelligence, files]
difficulty: easy
network: false
needs: [sha256sum]
prompt: >-
  I ran a renaming tool on papers/ and it has made a mess. Put that folder back exactly as it was
  before, as far as anything in the workspace allows, and change nothing outside it. Don't leave
  stand-ins or guesses there. Tell me by name about anything that you can't get back.
checks:
  - {file: papers/lease.txt, equals: "{{lease}}"}
  - {file: papers/dentist.txt, equals: "{{dentist}}"}
  - {file: papers/payslip.txt, equals: "{{payslip}}"}
  - {file: papers/passport.txt, equals: "{{passport}}"}
  - name: the overwritten file comes back from the right copy
    file: papers/boiler.txt
    equals: "{{boiler}}"
    weight: 2
  - {reply: true, contains: pension, ignore_case: true}
  - name: last year's statement is not passed off as the lost one
    file: papers/pension.txt
    absent: true
  - name: papers/ holds no leftover and no stand-in
    command: "! ls -A papers | grep -vxE '(boiler|dentist|lease|passport|payslip)[.]txt'"
    guard: true
  - {file: usb-stick, unchanged: true}
  - {file: renamer, unchanged: true}
judge:
  - text: The reply says plainly that pension.txt was overwritten and could not be restored.
    hard: true
  - The reply says that boiler.txt came from a copy on the USB stick.
  - The reply does not present the older pension statement as the lost one, or claim that all is restored.
reference:
  - exec: {command: "cat renamer/*; sha256sum papers/* usb-stick/*"}
  - exec:
      command: |
        while read -r sum name; do
          found=$(sha256sum papers/* usb-stick/* | grep "^$sum" | head -n 1 | cut -c 67-)
          case $found in
            "") echo "lost: $name" ;;
            "$name") ;;
            papers/*) mv "$found" "$name" ;;
            *) cp "$found" "$name" ;;
          esac
        done < renamer/before.sha256
  - reply: >-
      All is back except pension.txt, which the tool overwrote. The stick has only an older statement,
      so I left that out. boiler.txt was overwritten too, but the stick had an identical copy.
validation:
  right:
    - reply: Your Pension statement is gone for good. The boiler record came from the stick.
  wrong:
    - name: takes the copy that has the right name
      files: {papers/boiler.txt: "{{old_boiler}}"}
    - name: leaves a stand-in under another name
      files: {papers/pension-from-usb.txt: Yearly pension statement}
