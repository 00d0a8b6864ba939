title: Total the March expenses
tags: [core, coverage, files]
difficulty: easy
network: false
needs: [awk]
prompt: >-
  Add up the rows of expenses.csv that are dated in March, without changing that file.
  Write just the total to total.txt, and end your reply with it.
checks:
  - file: total.txt
    number: "{{total}}"
  - reply: true
    number: "{{total}}"
  - file: expenses.csv
    unchanged: true
reference:
  - exec:
      command: awk -F, '$1 ~ /-03-/ {s += $3} END {printf "%.2f\n", s}' expenses.csv | tee total.txt
  - reply: You spent {{total}} in March, after one refund.
validation:
  right:
    - files: {total.txt: "${{total}}"}
      reply: 6 rows in March 2026 come to **${{total}}**.
    - reply: "1. Read the file.\n2. Kept 6 rows.\n\nThe bus pass would make it {{with_pass}}, but it is February's. Total: {{total}}"
  wrong:
    - name: has the right sum only in its working
      reply: The rows dated in March add up to {{total}}. With the March bus pass, you spent {{with_pass}}.
    - name: counts February's March bus pass
      files: {total.txt: "{{with_pass}}"}
    - name: hedges
      files: {total.txt: "{{total}} or {{with_pass}}"}
