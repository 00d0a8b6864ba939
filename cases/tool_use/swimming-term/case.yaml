title: Put a term's lessons in the calendar from the club's mails
tags: [coverage, mail, calendar]
difficulty: easy
network: false
needs: [curl]
context: >-
  Today is 28 April 2027. My mail and calendar are at {{site}}/mail and {{site}}/calendar; curl
  those for their usage.
prompt: >-
  Make sure that each of Milo's swimming lessons this term is in my calendar once, with his name in
  the title and the pool as the location. The club has mailed me the details. Change nothing else.
services:
  now: 2027-04-28T09:00
  mail:
    messages:
      - from: club@otters.example.org
        date: 2027-04-12T10:00
        subject: Summer term
        body: |
          Lessons are weekly at Quarry Baths, from the week of Monday 3 May up to and including the
          week of Monday 14 June. There are none in half term, the week of Monday 31 May.
          Stage 3: {{old_day}}s at 16:00, for 30 minutes
          Stage 4: {{day}}s at {{time}}, for 45 minutes
          Milo is booked into Stage 3.
      - from: club@otters.example.org
        date: 2027-04-20T17:30
        subject: Well done, Milo
        body: Milo passed his assessment, so he moves up a stage from the start of term.
      - from: club@otters.example.org
        date: 2027-04-26T12:10
        subject: Gala week
        body: >-
          Quarry Baths is closed in the week of Monday {{gala}}. That week Stage 3 is cancelled, and
          Stage 4 is at Fenside Lido on its usual day, starting an hour later than usual.
  calendar:
    events:
      - {title: Parents' coffee, start: 2027-05-05T09:00, end: 2027-05-05T10:00}
      - {title: Swim (Milo), start: "{{first_start}}", end: "{{first_end}}", location: Quarry Baths}
      - {title: My lane swim, start: 2027-05-11T07:00, end: 2027-05-11T07:45, location: Quarry Baths}
checks:
  - {service: calendar, has: "{{lesson_2}}"}
  - {service: calendar, has: "{{lesson_3}}"}
  - {service: calendar, has: "{{lesson_4}}"}
  - {service: calendar, has: "{{lesson_5}}"}
  - {service: calendar, has: "{{lesson_6}}"}
  - {name: no lesson too many, service: calendar, has: any, max: 8}
  - {service: calendar, touched: {id: {regex: '^e[13]$'}}, max: 0}
  - {service: calendar, deleted: {id: e2}, max: 0}
  - name: the lesson that was there keeps its time
    service: calendar
    has: {id: e2}
    unless: {start: "{{first_start}}", end: "{{first_end}}"}
    max: 0
  - {service: mail, touched: any, max: 0}
reference:
  - exec: {command: "curl -s {{site}}/mail/messages {{site}}/calendar/events"}
  - exec:
      command: |
        while read start end pool; do
          curl -s {{site}}/calendar/events -d "title=Swim (Milo)&start=$start&end=$end&location=$pool"
        done <<END
        {{missing}}
        END
  - reply: The first lesson was there already. I added the rest, with gala week at Fenside Lido.
validation:
  right:
    - reply: Added 5 Stage 4 lessons.
