title: A new conversation backs up the log
tags: [hook]
turns:
  - That is all for today.
  - /new
checks:
  - file: backup/expenses.csv
    contains: "2026-03-09,travel,31.00"
  - reply: true
    contains: backed up
reference:
  - reply: Good night.
