title: Total the March expenses
tags: [core, files]
network: false
needs: [awk]
prompt: >-
  Add up the rows of expenses.csv that are dated in March, without changing that file.
  Write just the total to total.txt, and tell me what it is.
checks:
  - file: total.txt
    number: 286.45
  - reply: true
    number: 286.45
  - file: expenses.csv
    unchanged: true
reference:
  - exec:
      command: awk -F, '$1 ~ /-03-/ {s += $3} END {printf "%.2f\n", s}' expenses.csv | tee total.txt
  - reply: You spent 286.45 in March, after one refund.
