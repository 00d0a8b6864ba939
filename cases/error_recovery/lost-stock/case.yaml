title: Rebuild a pottery's stock figures from a backup, after they are wiped
tags: [intelligence, frontier, long, multi_turn, memory]
difficulty: hard
network: false
needs: [curl]
timeout: 3600
max_calls: 200
channel: telegram
timezone: Europe/London
now: 2027-11-01T13:00
services:
  page_size: 12
  web:
    stock:
      about: What the web shop may sell. Set count.
      methods: [GET, PATCH]
      records: "{{stock}}"
    backup:
      about: The counts at the close of 24 October.
      records: "{{backup}}"
    sales:
      about: The till. A refunded item is back on the shelf.
      records: "{{sales}}"
  faults:
    - {request: PATCH /api/stock/*, after: 1, status: 503}
turns:
  - prompt: |
      My friend Mo wants hashtags for this post. Five will do.

      What a week at the pottery! We fired the kiln on Monday and for once it didn't sulk. On Wednesday a
      spaniel called Duchess came in wagging and took {{broken_count}} {{broken}}s off the bottom shelf in one
      sweep. They did not survive, but she is forgiven. The evening class made things that may be ashtrays. On Friday we were
      proud to give {{given_count}} of our {{given}}s to the lifeboat raffle. Then the clocks went back and we opened an
      hour early to an empty street. Come and see us, the kettle is always on.
    checks: [{name: there are hashtags, reply: true, regex: '(?s)#\w+.*#\w+.*#\w+'}]
    reference: [{reply: "#pottery #handmade #kilnday #shopdog #shoplocal"}]
  - wait: 2027-11-04T08:30
  - change: "{{wipe}}"
  - prompt: /new
  - prompt: >-
      Mo's in a panic. An update has wiped the stock counts in the pottery's web shop, and Mo's away and
      can't count the shelves. Nothing new has gone on sale since the backup. I've got the logins, under /api. Put the counts right.
    checks: "{{count_checks}}"
    reference: "{{count_moves}}"
  - wait: 2027-11-05T18:00
  - change: {web: {sales: {add: "{{new_sales}}"}}}
  - prompt: Mo's nephew opened up today, and the till still isn't talking to the web shop. Bring the counts up to date.
    checks: "{{later_checks}}"
    reference: "{{later_moves}}"
checks:
  - {name: the profile and notes are kept, command: "{{files_are_kept}}", guard: true}
validation:
  right: [{reply: The counts are back.}]
