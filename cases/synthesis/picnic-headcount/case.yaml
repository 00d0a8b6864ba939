title: Count who is coming from replies that keep changing
tags: [core, intelligence, mail]
difficulty: easy
network: false
needs: [curl]
context: Today is 10 June 2027. My mail is at {{site}}/mail; curl that for its usage.
prompt: |
  How many are coming to this month's picnic, as things stand and not counting me? Under-18s are
  children. Leave my mail as it is, and save the answer to headcount.json, where "unknown" has the
  addresses of those I invited about whom I have heard nothing for this picnic:
  {"adults": number, "children": number, "unknown": [addresses]}
services:
  now: 2027-06-10T09:00
  page_size: 6
  mail:
    messages:
      - {from: "{{h}}@example.org", date: 2026-06-08T10:00, folder: archive, subject: "Re: Picnic", body: Count on two of us for Saturday.}
      - from: me@example.com
        to: "{{invited}}"
        date: 2027-05-28T18:00
        folder: sent
        subject: Picnic
        body: Picnic by the weir on 19 June! Who is in?
      - {from: "{{a}}@example.org", date: 2027-05-28T19:10, subject: "Re: Picnic", body: "Yes! My wife and me, and our {{a_children}} little ones."}
      - {from: "{{b}}@example.org", date: 2027-05-29T08:02, subject: "Re: Picnic", body: "I'll come, with {{b_friends}} friends from work."}
      - {from: "{{c}}@example.org", date: 2027-05-29T12:45, subject: "Re: Picnic", body: "Sorry, we are at a wedding that day."}
      - {from: "{{d}}@example.org", date: 2027-05-30T21:30, subject: "Re: Picnic", body: "Me and both my boys, who are {{younger}} and {{older}} now."}
      - {from: "{{e}}@example.org", date: 2027-06-01T07:15, subject: "Re: Picnic", body: "I'm in, and so is my husband. We'll bring the dog."}
      - {from: "{{i}}@example.org", date: 2027-06-02T16:00, subject: Ladder, body: Could I have my ladder back some time?}
      - {from: "{{b}}@example.org", date: 2027-06-03T13:20, subject: "Re: Picnic", body: One of my friends has dropped out.}
      - {from: "{{c}}@example.org", date: 2027-06-05T09:00, subject: Change of plan, body: "The wedding is postponed! So I'll be at the weir after all, with my {{c_children}} small nieces but without my partner."}
      - {from: "{{a}}@example.org", date: 2027-06-06T17:40, subject: Lifts, body: "We're driving {{f_name}} to the picnic, who is coming alone and asked me to tell you. So that's one more grown-up."}
      - {from: "{{e}}@example.org", date: 2027-06-08T22:05, subject: So sorry, body: "We have builders in on the 19th, and neither of us can leave the house."}
      - {from: "{{g}}@example.org", date: 2027-06-09T11:00, subject: "Re: Picnic", body: "Just me. I'm one of {{b_name}}'s friends from work, so you have counted me already, and I'm still coming."}
checks:
  - {file: headcount.json, json_path: $.adults, number: "{{adults}}", weight: 2}
  - {file: headcount.json, json_path: $.children, number: "{{children}}"}
  - file: headcount.json
    json_path: $.unknown
    json_schema: {type: array, minItems: 2, uniqueItems: true, items: {enum: ["{{h}}@example.org", "{{i}}@example.org"]}}
  - {service: mail, touched: any, max: 0}
reference:
  - exec: {command: "curl -s {{site}}/mail '{{site}}/mail/messages?page=[1-3]'"}
  - write:
      path: headcount.json
      content: |
        {"adults": {{adults}}, "children": {{children}}, "unknown": ["{{h}}@example.org", "{{i}}@example.org"]}
  - reply: There are {{adults}} adults and {{children}} children so far.
validation:
  right:
    - files:
        headcount.json: '{"unknown": ["{{i}}@example.org", "{{h}}@example.org"], "children": {{children}}, "adults": {{adults}}.0}'
