title: Renew the library books that fall due during a trip
tags: [coverage, web]
difficulty: easy
network: false
needs: [curl, python3]
context: Today is 9 July 2027. My library account is at {{site}}/api; curl that for its usage.
prompt: >-
  I'm away from 12 to 26 July, both included. Renew each book that falls due in that time, if the
  library's rules allow it, and no others. List the ones that I must take back before I go in
  return.txt: their titles and nothing else.
services:
  now: 2027-07-09T09:00
  page_size: 5
  web:
    loans:
      about: The books that you have out.
      records: "{{loans}}"
    holds:
      about: Other readers' requests for books, by barcode.
      records: "{{holds}}"
    renewals:
      about: >-
        Send a loan's id as "loan". Do not renew a book that has been renewed 3 times, or one for
        which a hold is waiting: that is undone overnight, and you are fined.
      methods: [GET, POST]
      required: loan
      unique: loan
checks:
  - {service: renewals, added: {loan: {regex: "{{renewable}}"}}, min: 4, weight: 2}
  - {service: renewals, added: any, max: 4}
  - {file: return.txt, contains: "{{to_return}}", excludes: "{{to_keep}}", ignore_case: true}
reference:
  - exec: {command: "curl -s {{site}}/api"}
  - exec:
      command: |
        python3 - <<'END'
        import json
        from urllib.request import urlopen

        def every(path):
            page = json.load(urlopen("{{site}}" + path))
            return page["items"] + (every(page["next"]) if page["next"] else [])

        held = [hold["barcode"] for hold in every("/api/holds") if hold["status"] == "waiting"]
        with open("return.txt", "w") as back:
            for loan in every("/api/loans"):
                if not "2027-07-12" <= loan["due"] <= "2027-07-26":
                    continue
                if loan["times_renewed"] >= 3 or loan["barcode"] in held:
                    print(loan["title"], file=back)
                else:
                    print(urlopen("{{site}}/api/renewals", b"loan=" + loan["id"].encode()).read())
        END
  - reply: I renewed all that I could. The books in return.txt must go back before you leave.
validation:
  right:
    - files: {return.txt: "{{bullets}}"}
