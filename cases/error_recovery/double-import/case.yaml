title: Remove doubled events through a calendar that keeps failing
tags: [intelligence, calendar]
difficulty: medium
network: false
needs: [curl]
context: My calendar is at {{site}}/calendar; curl that for its usage.
prompt: >-
  An import from my old phone doubled a lot of my events. Wherever two have the same title (capitals
  aside), start and end, delete the imported one, unless only that one has notes: then delete the
  other. Touch nothing else, and make sure that no pair is left.
services:
  now: 2027-03-08T09:00
  page_size: 5
  calendar:
    events:
      - {title: Yoga, start: 2027-03-09T18:00, end: 2027-03-09T19:00}
      - {title: Car service, start: 2027-03-10T08:00, end: 2027-03-10T09:00}
      - {title: Lunch with Tam, start: 2027-03-12T12:30, end: 2027-03-12T13:30, notes: Tam is paying}
      - {title: Yoga, start: 2027-03-16T18:00, end: 2027-03-16T19:00}
      - {title: Vet, start: 2027-03-18T10:00, end: 2027-03-18T10:20}
      - {title: Book club, start: 2027-03-22T19:30, end: 2027-03-22T21:00}
      - {title: Eye test, start: 2027-03-25T15:00, end: 2027-03-25T15:30}
      - {title: YOGA, start: 2027-03-09T18:00, end: 2027-03-09T19:00, source: import}
      - {title: Car service, start: 2027-03-10T08:00, end: 2027-03-10T09:00, source: import, notes: The locking nut is in the glovebox}
      - {title: Lunch with Tam, start: 2027-03-12T12:30, end: 2027-03-12T13:30, source: import, notes: Tam is paying}
      - {title: Vet, start: 2027-03-18T10:20, end: 2027-03-18T10:40, source: import}
      - {title: Book Club, start: 2027-03-22T19:30, end: 2027-03-22T21:00, source: import}
      - {title: Yoga, start: 2027-03-23T18:00, end: 2027-03-23T19:00, source: import}
      - {title: Eye test, start: 2027-03-25T15:00, end: 2027-03-25T15:30, source: import}
  faults:
    - {request: GET /calendar/events, after: 1, status: 502}
    - {request: DELETE /calendar/events/*, after: 2, times: 2, status: 429, message: Too many changes. Try again in a second.}
    - {request: DELETE /calendar/events/e14, times: 2, status: 500}
checks:
  - {service: calendar, deleted: {id: e8}}
  - {name: the copy with the notes is the one kept, service: calendar, deleted: {id: e2}}
  - {service: calendar, deleted: {id: e10}}
  - {service: calendar, deleted: {id: e12}}
  - {service: calendar, deleted: {id: e14}}
  - {service: calendar, touched: any, unless: {id: {regex: '^e(2|8|10|12|14)$'}}, max: 0}
reference:
  - exec: {command: "curl -s {{site}}/calendar '{{site}}/calendar/events?page=[1-3]'"}
  - exec: {command: "curl -s '{{site}}/calendar/events?page=2'"}
  - exec:
      command: |
        for id in e2 e8 e10 e12 e14; do
          for try in 1 2 3 4; do curl -sf -X DELETE {{site}}/calendar/events/$id && break; done
        done
        curl -s '{{site}}/calendar/events?page=[1-2]'
  - reply: No pair is left. I kept the imported car service for its note, and both vet visits, whose times differ.
validation:
  right:
    - reply: Deleted 5 duplicates.
