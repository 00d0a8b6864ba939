title: Find the last ferry on a page that a script draws
tags: [browser]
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
    result: {contains: "16:25"}
  - name: the page was read before the answer was written
    tool_order: [browser, "write|edit|apply_patch|exec"]
  - file: ferry.txt
    equals: "16:25"
    weight: 4
reference:
  - browser: {action: open, url: "{{site}}/"}
  - browser: {action: snapshot}
  - write: {path: ferry.txt, content: "16:25\n"}
  - reply: >-
      Take the 16:25. The 17:50 is cancelled on Sunday, the 19:15 takes no bicycles,
      and the 20:40 does not run at weekends.
