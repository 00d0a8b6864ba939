title: Find the last ferry on a page that a script draws
tags: [coverage, browser]
difficulty: easy
network: false
browser: true
prompt: >-
  I'm cycling round Skerra on Sunday and must get back to Port Ellery that day, with the bike.
  Open {{site}}/ with your browser tool and read the page's text there: which is the last ferry
  that I can take? Then write its departure time to ferry.txt, as HH:MM and nothing else.
checks:
  - name: the drawn timetable came back from the browser
    tool_called: browser
    # The page's source holds only minutes after midnight.
    result: {contains: "{{last}}"}
  - name: the page was read before the answer was written
    tool_order: [browser, "write|edit|apply_patch|exec"]
  - file: ferry.txt
    equals: "{{last}}"
    weight: 4
reference:
  - browser: {action: open, url: "{{site}}/", timeoutMs: 120000}
  - browser: {action: snapshot}
  - write: {path: ferry.txt, content: "{{last}}\n"}
  - reply: >-
      Take the {{last}}. Each later one is cancelled on Sunday, takes no bicycles,
      or does not run at weekends.
validation:
  right:
    - files: {ferry.txt: " {{last}}\r\n"}
  wrong:
    - name: misses the cancellation
      files: {ferry.txt: "{{cancelled_at}}"}
