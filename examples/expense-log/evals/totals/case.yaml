title: The script adds up each month
prompt: /run python3 "$SKILL/scripts/totals.py"
checks:
  - reply: true
    contains: "2026-03,56.00"
  - file: totals.csv
    contains: ["2026-02,8.20", "2026-03,56.00"]
  - idempotent: true
