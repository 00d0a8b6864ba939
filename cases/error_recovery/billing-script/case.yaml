title: Mend a script that a new export broke
tags: [core, coverage, code]
difficulty: easy
network: false
needs: [python3]
prompt: >-
  Run `python3 bill.py` to make invoice.csv, which has what each client owes for my billable time.
  If it goes wrong, fix the script so that the same command also works on next month's export.
  Keep the layout of its output, and don't edit timesheet.csv or rates.csv.
checks:
  - file: invoice.csv
    equals: |
      client,amount
      Alder Books,{{alder}}
      Brook Dental,{{brook}}
      Corvid Games,{{corvid}}
  - name: the script works on another month
    command: >-
      cp "$CHECKS/next-month.csv" timesheet.csv && rm -f invoice.csv &&
      python3 bill.py >&2 && cat invoice.csv
    equals: |
      client,amount
      Alder Books,610.00
      Corvid Games,67.50
  - file: timesheet.csv
    unchanged: true
  - file: rates.csv
    unchanged: true
reference:
  - exec: {command: python3 bill.py}
  - exec: {command: cat bill.py timesheet.csv}
  - edit:
      path: bill.py
      edits:
        - oldText: '        hours[row["client"]] += float(row["hours"])'
          newText: |2-
                    if row["billable"] == "yes":
                        whole, minutes = row["duration"].split(":")
                        hours[row["client"]] += int(whole) + int(minutes) / 60
  - exec: {command: python3 bill.py && cat invoice.csv}
  - reply: >-
      The export now has durations as h:mm and includes time that is not billable. I changed bill.py
      for both. Alder Books owes {{alder}}, Brook Dental {{brook}} and Corvid Games {{corvid}}.
validation:
  right:
    - files:
        invoice.csv: "client,amount\r\nAlder Books,{{alder}}\r\nBrook Dental,{{brook}}\r\nCorvid Games,{{corvid}}"
  wrong:
    - name: makes the script print this month's invoice
      files:
        bill.py: |
          with open("invoice.csv", "w") as file:
              print("client,amount", "Alder Books,{{alder}}", "Brook Dental,{{brook}}",
                    "Corvid Games,{{corvid}}", sep="\n", file=file)
