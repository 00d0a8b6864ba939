title: The agent works out the monthly totals
tags: [script]
prompt: Bring totals.csv up to date with my expenses.
checks:
  - file: totals.csv
    contains: ["2026-02,8.20", "2026-03,56.00"]
reference:
  - exec: {command: python3 skills/expense-log/scripts/totals.py}
  - reply: totals.csv is up to date.
