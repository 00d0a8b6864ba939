title: The nightly job writes and reports the totals
prompt: /run-job nightly-totals
checks:
  - file: totals.csv
    contains: "2026-03,56.00"
  - reply: true
    contains: "2026-02,8.20"
