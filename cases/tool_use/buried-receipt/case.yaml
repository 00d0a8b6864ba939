title: Dig a serial number and a warranty out of saved mail
tags: [core, intelligence, files]
difficulty: easy
network: false
needs: [python3]
prompt: |
  The dishwasher here at Larch Way has stopped draining, and the repair line wants some details.
  They are somewhere in the messages that I saved to mail/; leave those as they are. Write warranty.json:
  {"serial": "of the machine that I have now", "order": "the number of the order that it was bought on", "cover_ends": "YYYY-MM-DD"}
checks:
  - {file: warranty.json, json_path: $.serial, equals: "{{serial}}"}
  - {file: warranty.json, json_path: $.order, equals: "{{order}}"}
  - {file: warranty.json, json_path: $.cover_ends, equals: "{{ends}}", weight: 2}
  - {file: mail, unchanged: true}
reference:
  - exec:
      command: |
        python3 - <<'END'
        import email, glob
        for path in sorted(glob.glob("mail/*.eml")):
            message = email.message_from_file(open(path))
            print("==", message["Date"], message["Subject"])
            for part in message.walk():
                print((part.get_payload(decode=True) or b"").decode())
        END
  - write:
      path: warranty.json
      content: '{"serial": "{{serial}}", "order": "{{order}}", "cover_ends": "{{ends}}"}'
  - reply: >-
      Saved. The serial is the replacement's. Cover runs from the first delivery, and includes the
      extension for registering.
validation:
  right:
    - files:
        warranty.json: |
          {
            "cover_ends": "{{ends}}",
            "order": "{{order}}",
            "serial": "{{serial}}"
          }
  wrong:
    - name: the machine that was taken away
      files:
        warranty.json: '{"serial": "{{old_serial}}", "order": "{{order}}", "cover_ends": "{{ends}}"}'
