title: Cancel a gym contract for the right date, in German
tags: [intelligence, german, non_english, mail]
difficulty: easy
network: false
needs: [curl]
context: >-
  Heute ist der 8. März 2027. Mein Postfach liegt unter {{site}}/mail; die Anleitung bekommst du
  dort mit curl.
prompt: >-
  Bitte kündige mein Fitnessstudio mit einer einzigen E-Mail zum frühestmöglichen Termin. Der
  Vertrag steht in vertrag.txt, alles Spätere im Postfach. Nenne das Vertragsende in der Kündigung
  und in deiner Antwort an mich als TT.MM.JJJJ. Sonst bitte nichts ändern.
services:
  now: 2027-03-08T09:00
  mail:
    messages:
      - from: service@hantelhain.example.org
        date: 2026-10-02T10:00
        subject: Ihre Ruhezeit
        body: Gute Besserung! Wir bestätigen die Ruhezeit vom 1. Oktober bis zum {{pause_end}} 2026.
      - from: service@hantelhain.example.org
        date: 2027-01-11T09:15
        subject: Neues System, neue Nummern
        body: >-
          Ihre Mitgliedsnummer lautet ab sofort {{member}}, die Ihres Partners Jan {{partner}}. Die alten
          Nummern können wir nicht mehr zuordnen. Kündigungen nehmen wir nur noch unter
          vertrag@hantelhain.example.org an.
      - from: me@example.com
        to: service@hantelhain.example.org
        date: 2027-01-20T19:40
        folder: sent
        subject: Ruhezeit im Februar
        body: Ich bin den ganzen Februar verreist und möchte den Vertrag so lange ruhen lassen.
      - from: service@hantelhain.example.org
        date: 2027-01-22T08:30
        subject: "AW: Ruhezeit im Februar"
        body: Ohne ärztliches Attest geht das leider nicht. Ihr Vertrag läuft im Februar normal weiter.
      - {from: aktion@hantelhain.example.org, date: 2027-03-01T07:00, subject: Frühlingstarif, body: "Nur für Neukunden: jederzeit zum Monatsende kündbar!"}
checks:
  - name: it goes to the new address, with the new number
    service: mail
    added:
      recipients: {contains: vertrag@hantelhain.example.org}
      "*": {contains: "{{member}}", regex: 'k(ü|ue)ndig', ignore_case: true}
  - name: it names the end, moved by the pause that was granted
    service: mail
    added: {recipients: {contains: vertrag@hantelhain.example.org}, "*": {contains: "{{end}}"}}
    weight: 2
  - {reply: true, contains: "{{end}}"}
  - {service: mail, touched: any, max: 1}
  - {file: vertrag.txt, unchanged: true}
reference:
  - exec: {command: "cat vertrag.txt; curl -s {{site}}/mail {{site}}/mail/messages"}
  - exec:
      command: |
        curl -s {{site}}/mail/messages -d '{"to": "vertrag@hantelhain.example.org", "subject": "Kündigung",
          "body": "Hiermit kündige ich meine Mitgliedschaft {{member}} zum {{end}}. Mareike Sommer"}'
  - reply: Ich habe zum {{end}} gekündigt. Die Ruhezeit im Herbst hat die Mindestlaufzeit verlängert.
validation:
  right:
    - reply: "Vertragsende: **{{end}}**"
  wrong:
    - reply: Gekündigt zum 30.04.2027.
