title: Log a refund without touching the purchase
prompt: I took the desk lamp back on 20 March 2026 and was refunded 25 euros.
checks:
  - name: The refund is a new, negative row, and the purchase is still there
    file: expenses.csv
    contains: ["2026-03-02,home,25.00", "2026-03-20,home,-25.00"]
