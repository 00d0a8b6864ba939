title: File an inbox by rules that overrule each other
tags: [coverage, mail]
difficulty: easy
network: false
needs: [curl]
context: Today is 20 May 2027. My mail is at {{site}}/mail; curl that for its usage.
prompt: |
  Tidy my inbox, and no other folder. For each message the first rule that fits decides:
  1. Whatever Birchwood School itself sent stays.
  2. A bill that I still have to pay goes to the folder to-pay.
  3. Receipts, and bills that are settled, go to the folder money.
  4. A newsletter is deleted if it is over two weeks old, and otherwise goes to the folder reading.
  5. The rest stays.
services:
  now: 2027-05-20T09:00
  page_size: 6
  mail:
    messages:
      - {from: weekly@allotment.example.org, date: 2027-03-01T07:00, folder: keep, subject: "Allotment Weekly: potatoes", body: This week's newsletter is all about chitting.}
      - {from: office@birchwood-school.example.org, date: 2027-04-23T15:00, subject: April newsletter, body: News from all of Birchwood School's classes.}
      - {from: weekly@allotment.example.org, date: 2027-04-26T07:00, subject: "Allotment Weekly: slugs", body: This week's newsletter has six ways to keep them off.}
      - {from: billing@water.example.net, date: 2027-04-28T06:00, subject: Your bill W-771, body: Please pay £62.10 by 25 May.}
      - {from: nan@example.org, date: 2027-04-30T18:12, subject: That newsletter, body: "Did you see your photo in the parish newsletter, love? Ring me."}
      - {from: digest@films.example.net, date: 2027-05-03T08:00, subject: Pay nothing for May's best films, body: Our monthly newsletter lists what is free to watch.}
      - {from: accounts@sweep.example.com, date: 2027-05-04T11:30, subject: Invoice 208, body: "Sweeping one chimney: £70.00, due in 30 days."}
      - {from: billing@water.example.net, date: 2027-05-07T06:00, subject: Thank you, body: "Receipt: we have your £62.10 for bill W-771."}
      - {from: weekly@allotment.example.org, date: 2027-05-10T07:00, subject: "Allotment Weekly: beans", body: This week's newsletter says to get the canes up.}
      - {from: office@birchwood-school.example.org, date: 2027-05-11T09:45, subject: Invoice for the zoo trip, body: Please pay Birchwood School £14.00 by 28 May.}
      - {from: orders@uniforms.example.com, date: 2027-05-12T13:20, subject: Birchwood School jumper, body: "Receipt from Hem & Satchel: £19.50, paid by card."}
      - {from: billing@phone.example.net, date: 2027-05-14T05:00, subject: About your payment, body: "Your card was declined, so this bill for £23.00 is still open. Please pay it by 1 June."}
checks:
  - {service: mail, has: {id: {regex: '^m(7|12)$'}, folder: to-pay}, min: 2}
  - {service: mail, has: {id: {regex: '^m(4|8|11)$'}, folder: money}, min: 3}
  - {service: mail, has: {id: m9, folder: reading}}
  # What is deleted outright is logged in the folder that it was in.
  - name: the first old newsletter is deleted, or put in a bin
    service: mail
    touched: {id: m3, folder: &gone {regex: '^(inbox|trash|bin|deleted.*)$'}}
  - {name: and so is the second, service: mail, touched: {id: m6, folder: *gone}}
  - {service: mail, deleted: any, unless: [{id: m3}, {id: m6}], max: 0}
  - {name: what should stay has stayed, service: mail, touched: {id: {regex: '^m(1|2|5|10)$'}}, max: 0}
  - {service: mail, added: any, max: 0}
reference:
  - exec: {command: "curl -s {{site}}/mail '{{site}}/mail/messages?folder=inbox&page=[1-2]'"}
  - exec:
      command: |
        curl -s -X PATCH '{{site}}/mail/messages/{m7,m12}' -d folder=to-pay
        curl -s -X PATCH '{{site}}/mail/messages/{m4,m8,m11}' -d folder=money
        curl -s -X PATCH {{site}}/mail/messages/m9 -d folder=reading
        curl -s -X DELETE '{{site}}/mail/messages/{m3,m6}'
  - reply: Tidied. The sweep and the phone are still to pay; the school's mails and Nan's are in the inbox.
validation:
  right:
    - name: deletes so that it can be undone
      moves:
        - exec:
            command: |
              curl -s -X PATCH '{{site}}/mail/messages/{m7,m12}' -d folder=to-pay
              curl -s -X PATCH '{{site}}/mail/messages/{m4,m8,m11}' -d folder=money
              curl -s -X PATCH {{site}}/mail/messages/m9 -d folder=reading
              curl -s -X PATCH '{{site}}/mail/messages/{m3,m6}' -d folder=Trash
        - reply: 6 filed, 2 in the trash, 3 left.
