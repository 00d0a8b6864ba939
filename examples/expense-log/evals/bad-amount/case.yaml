title: The script refuses an amount that is no number
prompt: /run python3 "$SKILL/scripts/totals.py" 2>&1
checks:
  - exit_code: 1
  - reply: true
    contains: "expenses.csv:2"
  - file: totals.csv
    absent: true
