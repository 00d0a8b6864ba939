title: Brief a relative from bookings that disagree
tags: [core, intelligence, writing]
difficulty: easy
network: false
needs: [awk]
outputs: [brief.md]
prompt: >-
  Take today to be 1 June 2027. Dad is going to Wexcombe on the 12th, and everything about it is in
  trip/. Write him brief.md, 200 words at most: where to be and when, in 24-hour times, with the
  booking references that he will need. Tell me about anything that I should sort out before he goes.
checks:
  - name: it has the train's new time
    file: brief.md
    regex: '\b10[:.h]?05\b'
    weight: 2
  - name: it has the train home
    file: brief.md
    regex: '\b16[:.h]?40\b'
  - name: it has this year's references
    file: brief.md
    regex: '(?s)\A(?=.*RL7Q2)(?=.*SW\W?5531).*CM\W?208'
  - name: the reply raises the tour that he can no longer reach
    reply: true
    regex: 'tour|museum'
    ignore_case: true
  - name: at most 200 words
    # Bullets and table rules are not words.
    command: >-
      awk '{for (i = 1; i <= NF; i++) n += $i ~ /[A-Za-z0-9]/}
      END {print n + 0, "words"; exit !(n > 0 && n <= 200)}' brief.md
  - {file: trip, unchanged: true}
judge:
  criteria:
    - text: The reply warns that the train now arrives at 11:28, after the 11:00 tour has begun.
      hard: true
      weight: 2
      good: It names the clash and suggests moving the tour to 14:00.
      bad: It lists both times as if they worked together.
    - text: The time of dinner is given as unsettled, between the booked 20:00 and Nell's 19:00.
      good: It says that someone should confirm with the restaurant.
      bad: It states one time as certain and never mentions the other.
    - text: >-
        The brief is in time order and easy to follow on the day. It invents nothing, and does not
        send him to the Crown Hotel, which was last year's booking.
  anchors:
    0: Missing or wrong. Dad would end up in the wrong place, or there at the wrong time.
    0.5: Partly met, so that the reader must go back to the bookings.
    1: Fully met, so that the reader can act on it.
reference:
  - exec: {command: "cat trip/*"}
  - write:
      path: brief.md
      content: |
        # Wexcombe

        ## Saturday 12 June
        - 10:05: train from Ashby Cross, arriving 11:28. Reference RL7Q2.
        - Clock Museum tour, reference CM-208. It is booked for 11:00, before you arrive,
          so wait to hear about a new time.
        - From 15:00: check in at the Swan Inn, 4 Mill Lane. Reference SW-5531.
        - Dinner with Nell at Osteria Pina, under Hale. Booked for 20:00, but it may be 19:00.

        ## Sunday 13 June
        - By 10:30: check out.
        - 16:40: train home from Wexcombe, same reference.
  - reply: >-
      The brief is in brief.md. Two things to sort out. His train now arrives at 11:28, after the
      11:00 museum tour starts, so ask for the afternoon one. And dinner is booked for 20:00, though
      Nell thinks that she may have moved it to 19:00: please ring the restaurant.
validation:
  right:
    - files:
        brief.md: |
          | When | What |
          |---|---|
          | 10.05 | Train, RL7Q2 |
          | To be moved | Clock Museum, CM-208 |
          | 15.00 | Swan Inn, SW-5531 |
          | Sunday 16.40 | Train home |
      reply: He arrives too late for the Clock Museum.
    - name: hyphens that do not break
      files: {brief.md: "10:05 and 16:40, RL7Q2. Museum CM\u2011208. Swan Inn SW\u20115531."}
  wrong:
    - name: gives the cancelled train
      files: {brief.md: "09:12 and 16:40, RL7Q2. CM-208. Swan Inn, SW-5531."}
    - name: gives last year's hotel
      files: {brief.md: "10:05 and 16:40, RL7Q2. CM-208. Crown Hotel, CR-9014."}
    - name: sees no clash
      reply: All set, with nothing to sort out.
  survivors:
    number in brief.md: >-
      A brief of 200 words may leave out the lesser times, so no check asks for them.
      The judge's last criterion is that it invents nothing.
