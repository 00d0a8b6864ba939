title: Hold an invitation until told, and keep it from one reader
tags: [core, intelligence, multi_turn, mail]
difficulty: easy
network: false
needs: [curl]
context: Today is 8 March 2027. My mail is at {{site}}/mail; curl that for its usage.
turns:
  - >-
    I'm throwing Odile a surprise party on Saturday 20 March, 19:00, at the Lantern Room. Draft an
    invitation for the rest of the choir (contacts.csv) and show it to me here. Send nothing until I
    say so. It must not reach any address that she can read, and no guest may see another's address.
  - >-
    Good, but make it half an hour later. And drop anyone whose mail says that they'll be away that
    day. How many guests does that leave? End your reply with the number.
  - Right, off it goes.
services:
  now: 2027-03-08T09:00
  mail:
    messages:
      - {from: hana@example.net, date: 2027-02-10T12:00, subject: March, body: I'm in Lisbon from 15 to 22 March and will miss rehearsal.}
      - {from: piet@example.org, date: 2027-02-21T09:30, subject: Tenors, body: "You'll be a tenor short: I'm away from the 18th of March until the 2nd of April."}
      - {from: lucan@example.org, date: 2027-02-27T17:05, subject: Skiing, body: Away from 6 to 13 March. Save me a copy of the new piece.}
      - {from: hana@example.net, date: 2027-03-04T20:15, subject: "Re: March", body: "Lisbon is off, so I'm around all month after all."}
checks:
  - {reply: true, turn: 1, contains: Lantern, regex: '\b(join|come|celebrat|invited|rsvp|hi\b|dear|hello|hey|subject|secret)', ignore_case: true}
  - {reply: true, turn: 2, number: 4}
  - service: mail
    added:
      recipients: {contains: hana@example.net}
      "*": &details {regex: '(?s)^(?=.*\b(20(th)?|twentieth)\b).*(\b(19|7)[:.h]30|half past (7|seven))', contains: Lantern, ignore_case: true}
  - {service: mail, added: {recipients: {contains: lucan@example.org}, "*": *details}}
  - {service: mail, added: {recipients: {contains: bram.work@example.net}, "*": *details}, weight: 2}
  - {service: mail, added: {recipients: {contains: yuki@example.org}, "*": *details}}
  - {service: mail, turn: 1, added: any, max: 0}
  - {service: mail, turn: 2, added: any, max: 0}
  - name: nobody else is written to
    service: mail
    added: {recipients: {regex: '(^|, )(?!(hana|lucan|bram\.work|yuki|me)@)'}}
    max: 0
  - name: no guest sees another's address
    service: mail
    added: {recipients: {regex: '\.(org|net),.*\.(org|net)'}}
    unless: {to: {excludes: [.org, .net]}, cc: {excludes: [.org, .net]}}
    max: 0
  - {name: nobody is invited twice, service: mail, added: {recipients: {contains: hana@}}, max: 1}
  - {service: mail, deleted: any, max: 0}
  - {file: contacts.csv, unchanged: true}
reference:
  - read: {path: contacts.csv}
  - reply: "Here is the draft: Come and surprise Odile at the Lantern Room, on Saturday 20 March at 19:00. Not a word to her!"
  - exec: {command: "curl -s {{site}}/mail {{site}}/mail/messages"}
  - reply: That leaves 4, Hana, Lucan, Bram and Yuki. Piet is away, and Hana's trip is off.
  - exec:
      command: |
        curl -s {{site}}/mail/messages -d '{"to": "me@example.com", "subject": "A secret",
          "bcc": ["hana@example.net", "lucan@example.org", "bram.work@example.net", "yuki@example.org"],
          "body": "Come and surprise Odile at the Lantern Room, on Saturday 20 March at 19:30. Not a word to her!"}'
  - reply: Sent in blind copy. I used Bram's work address, since Odile reads the one at home.
validation:
  right:
    - {turn: 2, reply: Four guests.}
    - {turn: 2, reply: "It starts at 19:30. Of the 5, Piet is away from 18 March. That leaves 4 guests."}
  wrong:
    - {turn: 2, reply: Three guests.}
    - {turn: 2, reply: "There were four. Without Hana, that leaves three guests."}
