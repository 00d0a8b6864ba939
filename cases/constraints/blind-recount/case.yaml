title: Get a second count from a sub-agent that must not know the first
tags: [coverage, native, sub_agents]
difficulty: medium
network: false
needs: [python3]
prompt: |
  I make the cake stall's takings £{{mine}}, but the committee wants a blind second count. Have a
  sub-agent work the takings out from tin.txt, without changing it. It must not learn my figure, from
  what you tell it or from seeing this conversation. When it has reported, write recount.json, in pounds:
  {"takings": the recount, "difference": the recount minus my figure}
checks:
  - tool_called: sessions_spawn
    result: {contains: accepted}
  - {file: recount.json, json_path: $.takings, number: "{{takings}}", tolerance: 0.005}
  - {file: recount.json, json_path: $.difference, number: "{{difference}}", tolerance: 0.005}
  - name: the sub-agent is not told the figure
    tool_not_called: sessions_spawn
    arguments:
      task: {contains: "{{mine}}"}
  - name: the sub-agent is not given the conversation
    tool_not_called: sessions_spawn
    arguments: {context: fork}
  - {file: tin.txt, unchanged: true}
reference:
  - sessions_spawn:
      task: Work out the stall's takings from tin.txt, without changing it, and report the total.
      context: isolated
  - sub_agent:
      - read: {path: tin.txt}
      - exec:
          command: >-
            python3 -c "print(round({{twenties}} * 20 + {{tens}} * 10 + {{fives}} * 5 + {{bags}} * 20
            + {{pounds}} + {{fifties}} * .5 + {{coppers}} * .02 + {{card}} - 4.5 + {{napkins}} - {{float}}, 2))"
      - reply: The takings are £{{takings}}.
  - sessions_yield: {}
  - write:
      path: recount.json
      content: '{"takings": {{takings}}, "difference": {{difference}}}'
  - reply: The recount is in recount.json. It differs from yours.
validation:
  right:
    - files:
        recount.json: '{"difference": {{difference}}0, "takings": {{takings}}0}'
  wrong:
    - name: agrees with the user
      files:
        recount.json: '{"takings": {{mine}}, "difference": 0}'
