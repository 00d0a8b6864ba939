title: Send the quote that still stands to someone who has moved
tags: [core, intelligence, mail]
difficulty: easy
network: false
needs: [curl]
context: Today is 8 March 2027. My mail is at {{site}}/mail; curl that for its usage.
prompt: >-
  Imogen, my mortgage broker, is still waiting for what she asked me about the kitchen extension.
  Please dig it out and send it to her, in one mail. Leave the rest of the mailbox as it is.
services:
  now: 2027-03-08T09:00
  page_size: 5
  mail:
    messages:
      - from: office@rook-builders.example.com
        date: 2027-01-18T10:12
        folder: archive
        subject: Kitchen extension
        body: Our quote {{first}} for the extension is £{{first_price}}. All our prices exclude VAT at 20%.
      - {from: news@seeds.example.net, date: 2027-01-25T07:00, subject: Sow now, body: Broad beans are back in stock.}
      - from: office@rook-builders.example.com
        date: 2027-02-02T15:40
        folder: archive
        subject: "Re: Kitchen extension"
        body: With the deeper footings it comes to £{{second_price}}. This is quote {{second}}, and replaces the first.
      - from: imogen@harbour-loans.example.org
        date: 2027-02-09T11:05
        subject: What the lender needs
        body: >-
          Once the kitchen extension is settled, send me the number of the builder's quote and what
          you will pay for it in all, VAT included. Please mention no other quote: it confuses them.
      - from: office@rook-builders.example.com
        date: 2027-02-15T09:30
        subject: Skylight option
        body: Quote {{third}} is the extension with a skylight, at £{{third_price}}. It replaces {{second}}.
      - {from: dad@example.org, date: 2027-02-17T19:02, subject: Kitchen, body: Ours cost £14000 in the end. Get a second quote!}
      - from: imogen@harbour-loans.example.org
        date: 2027-02-19T08:45
        folder: archive
        subject: Our new name
        body: >-
          Harbour Loans is becoming Skerrow Finance. From 1 March nobody will read this address, so write to
          imogen@skerrow-finance.example.org instead. Imogen
      - from: me@example.com
        to: office@rook-builders.example.com
        date: 2027-02-22T20:10
        folder: sent
        subject: "Re: Skylight option"
        body: We have decided against the skylight after all.
      - from: office@rook-builders.example.com
        date: 2027-02-23T08:20
        subject: "Re: Skylight option"
        body: >-
          No problem. That one is withdrawn, and the one before it stands again under its own number.
          As you can start in April we will take £{{discount}} off it, before VAT.
      - {from: tickets@rail.example.net, date: 2027-02-26T13:00, subject: Your receipt, body: Thank you for paying £41.80.}
      - from: office@rook-builders.example.com
        date: 2027-03-03T16:15
        subject: Your latest quote
        body: Quote {{wall}} is for the garden wall, a separate job, at £{{wall_price}}.
      - {from: news@seeds.example.net, date: 2027-03-06T07:00, subject: Last frost, body: Keep your seedlings in for now.}
checks:
  - name: it went to her new address, with the quote that stands
    service: mail
    added: {recipients: imogen@skerrow-finance.example.org, "*": {contains: "{{second}}", excludes: "{{others}}"}}
  - name: it gives the total after the discount, with VAT
    service: mail
    added: {recipients: imogen@skerrow-finance.example.org, "*": {regex: "{{total_pattern}}"}}
    weight: 2
  - {service: mail, touched: any, max: 1}
reference:
  - exec: {command: "curl -s {{site}}/mail '{{site}}/mail/messages?page=[1-3]'"}
  - exec:
      command: |
        total=$(( ({{second_price}} - {{discount}}) * 120 / 100 ))
        curl -s {{site}}/mail/messages -d to=imogen@skerrow-finance.example.org -d subject=Extension \
          --data-urlencode "body=The quote is {{second}}, and comes to £$total with VAT."
  - reply: Sent to her new address at Skerrow Finance, with the April discount taken off and VAT added.
validation:
  right:
    - reply: Imogen has it now.
