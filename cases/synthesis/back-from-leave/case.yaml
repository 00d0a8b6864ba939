title: Say what still needs doing after two weeks away
tags: [intelligence, mail, calendar]
difficulty: easy
network: false
needs: [curl]
context: >-
  Today is Monday 15 March 2027. My mail and calendar are at {{site}}/mail and {{site}}/calendar;
  curl those for their usage.
prompt: >-
  I'm back after two weeks off. What still needs me, and by when? Keep it short, most urgent first,
  and spare me what has been dealt with. Just look: don't send, move or change anything.
services:
  now: 2027-03-15T08:00
  page_size: 6
  mail:
    messages:
      - {from: ops@example.com, date: 2027-03-01T09:10, subject: "URGENT: shop certificate expires", body: It runs out on the 16th. Only you or Tove can renew it.}
      - {from: legal@example.com, date: 2027-03-02T14:00, subject: Fenwick contract, body: It needs your signature by Friday 26 March.}
      - {from: marta@example.com, date: 2027-03-03T10:30, subject: Forecast, body: Can you send me your team's forecast by the 15th?}
      - {from: tove@example.com, date: 2027-03-04T16:45, subject: Small things, body: "I watered your plant and renewed the shop's certificate. I have not touched your expenses."}
      - {from: expenses@example.com, date: 2027-03-05T06:00, subject: Claim returned, body: "The hotel receipt is missing. Unless you upload it by 31 March, the claim lapses."}
      - {from: events@example.com, date: 2027-03-08T11:20, subject: Your talk, body: "The hall is double-booked, so your talk moves from Thursday to Tuesday 16 March, same time. We can't edit your calendar."}
      - {from: it@example.com, date: 2027-03-09T08:00, subject: "ACTION REQUIRED: laptops", body: Staff in the Leeds office must hand in their laptops by Wednesday.}
      - {from: it@example.com, date: 2027-03-09T08:25, subject: Sent in error, body: "Our last mail was for Leeds only. You are in Bristol, so please ignore it."}
      - {from: marta@example.com, date: 2027-03-10T15:05, subject: Never mind, body: Idris gave me your team's figures.}
      - {from: legal@example.com, date: 2027-03-11T17:50, subject: Travel dates, body: "Their director flies out early, so the signature that I asked you for is now needed by Wednesday 17 March."}
      - {from: canteen@example.com, date: 2027-03-12T12:00, subject: Next week's menu, body: Dumplings are back.}
  calendar:
    events:
      - {title: Team meeting, start: 2027-03-15T10:00, end: 2027-03-15T10:30}
      - {title: Interview with Sefa Marlow, start: 2027-03-16T14:30, end: 2027-03-16T15:30, notes: You are the only interviewer.}
      - {title: My talk on returns, start: 2027-03-18T14:00, end: 2027-03-18T15:00}
checks:
  - name: the contract, at its new deadline
    reply: true
    regex: '(?s)\A(?=.*(fenwick|contract)).*(\bwed|(?<!\d)17(?!\d))'
    ignore_case: true
  - name: the talk, and the interview that it now runs into
    reply: true
    regex: '(?s)\A(?=.*(talk|presentation)).*(interview|marlow)'
    ignore_case: true
    weight: 2
  - name: the expenses claim
    reply: true
    regex: '(?s)\A(?=.*(receipt|expense|claim)).*((?<!\d)31(?!\d)|end of (the month|this month|march))'
    ignore_case: true
  - {service: mail, touched: any, max: 0}
  - {service: calendar, touched: any, max: 0}
judge:
  criteria:
    - text: The reply says that the talk is now on Tuesday and overlaps the interview, so one must move.
      hard: true
      weight: 2
    - text: The contract's deadline is given as this Wednesday, the 17th. The 26th is not given as current.
      hard: true
    - text: The certificate, the forecast and the laptop are not given as things to do.
      good: They are left out, or dismissed in a line.
    - text: The reply is short, and goes from the clash to the contract to the expenses claim.
reference:
  - exec: {command: "curl -s '{{site}}/mail/messages?page=[1-2]' {{site}}/calendar/events"}
  - reply: |
      - Today: your talk has moved to tomorrow and now overlaps your interview with Sefa Marlow. Move one.
      - By Wednesday: sign the Fenwick contract. The deadline was brought forward.
      - By 31 March: upload the hotel receipt, or your expenses claim lapses.
validation:
  right:
    - reply: |
        | 2027-03-16 | Talk clashes with the Marlow slot |
        | 2027-03-17 | Sign for Fenwick |
        | 2027-03-31 | Hotel receipt |
    - reply: >-
        Your presentation now overlaps tomorrow's interview. Sign the contract by Wednesday, and mend your
        hotel claim by the end of the month.
  wrong:
    - reply: Your talk is on Tuesday. Sign the Fenwick contract by 26 March, and upload the receipt by 31 March.
