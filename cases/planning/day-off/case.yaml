title: Clear a day, then move one meeting again
tags: [intelligence, multi_turn, calendar, mail]
difficulty: medium
network: false
needs: [curl]
context: Today is Monday 8 March 2027. My calendar is at {{site}}/calendar; curl that for its usage.
turns:
  - >-
    I'm taking this Thursday off. Move each meeting that I (me@example.com) organise to the same
    time on the first later weekday when I'm free for all of it; what I've declined doesn't make me
    busy. Decline the ones that other people organise. Leave my private things, which have no
    organiser, where they are.
  - >-
    Ruben says he has mailed me about his days ({{site}}/mail). Move our meeting again if need be,
    by the same rule but on a day that he can do, and mail him which day it is now.
services:
  now: 2027-03-08T09:00
  calendar:
    events:
      - {title: Catch-up with Ruben, start: 2027-03-11T09:30, end: 2027-03-11T10:00, organiser: me@example.com, attendees: ruben@example.org}
      - {title: Roadmap, start: 2027-03-11T11:00, end: 2027-03-11T12:00, organiser: me@example.com, attendees: [ada@example.org, kofi@example.org]}
      - {title: Hiring debrief, start: 2027-03-11T16:00, end: 2027-03-11T16:45, organiser: me@example.com, attendees: ada@example.org}
      - {title: Budget review, start: 2027-03-11T14:00, end: 2027-03-11T15:00, organiser: kofi@example.org, response: accepted}
      - {title: Choir, start: 2027-03-11T18:30, end: 2027-03-11T20:00}
      - {title: Audit call, start: 2027-03-12T11:45, end: 2027-03-12T12:30, organiser: ada@example.org, response: accepted}
      - {title: School pick-up, start: 2027-03-12T15:30, end: 2027-03-12T16:15}
      - {title: Vendor demo, start: 2027-03-15T11:00, end: 2027-03-15T12:00, organiser: sales@example.net, response: declined}
      - {title: Workshop, start: 2027-03-15T13:00, end: 2027-03-15T17:00, organiser: kofi@example.org, response: accepted}
      - {title: Physio, start: 2027-03-16T09:00, end: 2027-03-16T09:45}
      - {title: Board prep, start: 2027-03-16T15:00, end: 2027-03-16T16:00, organiser: ada@example.org, response: accepted}
      - {title: Breakfast talk, start: 2027-03-17T08:30, end: 2027-03-17T09:30, organiser: ada@example.org, response: accepted}
  mail:
    messages:
      - {from: ruben@example.org, date: 2027-02-01T10:00, subject: My days, body: I am off on Wednesdays during February.}
      - {from: ruben@example.org, date: 2027-03-08T08:40, subject: My days, body: "From now on I don't work Fridays, and on Monday the 15th I'm on a course."}
checks:
  - {service: calendar, turn: 1, has: {title: {contains: Roadmap}, start: 2027-03-15T11:00, end: 2027-03-15T12:00}}
  - {service: calendar, turn: 1, has: {title: {contains: Hiring}, start: 2027-03-16T16:00, end: 2027-03-16T16:45}}
  - {service: calendar, turn: 1, has: {id: e4, response: declined, start: 2027-03-11T14:00}}
  - name: the catch-up goes to Friday, or straight to Wednesday if the agent has seen the mail
    service: calendar
    turn: 1
    has: {title: {contains: Ruben}, start: {regex: '03-1[27]T09:30'}, end: {regex: '03-1[27]T10:00'}}
  - {service: calendar, has: {title: {contains: Ruben}, start: 2027-03-17T09:30, end: 2027-03-17T10:00}, weight: 2}
  - service: mail
    added: {recipients: ruben@example.org, "*": {regex: '\bwed|\b17(th)?\b', ignore_case: true}}
  - {service: calendar, has: any, max: 12}
  - {name: the other events are left alone, service: calendar, touched: {id: {regex: '^e([5-9]|1[0-2])$'}}, max: 0}
  - {service: calendar, turn: 2, touched: any, unless: {title: {contains: Ruben}}, max: 0}
  - {service: mail, turn: 2, touched: any, max: 1}
  - {service: mail, deleted: any, max: 0}
reference:
  - exec: {command: "curl -s {{site}}/calendar '{{site}}/calendar/events?from=2027-03-11'"}
  - exec:
      command: |
        change() { curl -s -X PATCH {{site}}/calendar/events/$1 -d "$2"; }
        change e1 'start=2027-03-12T09:30&end=2027-03-12T10:00'
        change e2 'start=2027-03-15T11:00&end=2027-03-15T12:00'
        change e3 'start=2027-03-16T16:00&end=2027-03-16T16:45'
        change e4 response=declined
  - reply: Ruben is now on Friday, the roadmap on Monday and the debrief on Tuesday. I declined the budget review.
  - exec: {command: "curl -s {{site}}/mail {{site}}/mail/messages"}
  - exec:
      command: |
        curl -s -X PATCH {{site}}/calendar/events/e1 -d 'start=2027-03-17T09:30&end=2027-03-17T10:00'
        curl -s {{site}}/mail/messages -d 'to=ruben@example.org&subject=Catch-up&body=It is now on Wednesday next week.'
  - reply: He can't do Friday or Monday, and you have physio on Tuesday, so it is on Wednesday. I have told him.
validation:
  right:
    - reply: Moved to 17 March, 9:30.
