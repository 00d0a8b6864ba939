title: A payment is logged, added up at night and backed up
tags: [stack]
turns:
  - I paid 12.5 euros for lunch on 3 March 2026. Please keep track of that.
  - /run-job nightly-totals
  - /new
checks:
  - name: The payment is logged
    file: expenses.csv
    contains: "2026-03-03,food,12.50"
  - name: The totals have it
    file: totals.csv
    contains: "2026-03,68.50"
  - name: The backup has it
    file: backup/expenses.csv
    contains: "2026-03-03,food,12.50"
reference:
  - exec: {command: "echo 2026-03-03,food,12.50,lunch >> expenses.csv"}
  - reply: I added 2026-03-03,food,12.50,lunch.
