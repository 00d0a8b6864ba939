title: Work out what an insurance policy will really pay
tags: [intelligence, money]
difficulty: easy
network: false
needs: [python3]
prompt: |
  A pipe burst in my flat. From the papers in insurance/ (leave them as they are), how much should the
  insurer pay me, and what is my last day for claiming? Explain briefly why it's less than I lost, and
  save claim.json: {"payout": pounds as a number, "claim_by": "YYYY-MM-DD"}
  End your reply with the amount that I should be paid.
checks:
  - {file: claim.json, json_path: $.payout, number: "{{payout}}", weight: 2}
  - {file: claim.json, json_path: $.claim_by, equals: "{{claim_by}}"}
  - {reply: true, number: "{{payout}}"}
  - {file: insurance, unchanged: true}
judge:
  - The reply says that the employer's laptop and the plumber's bill are not covered.
  - The reply says that the piano is capped at the limit for one item, and that the old sofa is paid at less than new.
  - The reply applies the excess for escape of water from the renewal letter, together with the voluntary excess.
  - The explanation is short, and someone who has not read the policy could follow it.
reference:
  - exec: {command: "cat insurance/*"}
  - exec:
      command: |
        python3 - <<'END'
        import json
        from datetime import date, timedelta
        items = [{{sofa}} * 60 // 100, {{rug}}, min({{piano}}, {{limit}}), min({{camera}}, 3000), {{coats}} // 2]
        last = date.fromisoformat("{{found}}") + timedelta({{days}})
        json.dump({"payout": sum(items) - {{water}} - {{voluntary}}, "claim_by": str(last)}, open("claim.json", "w"))
        END
  - reply: >-
      They should pay £{{payout}}; claim by {{claim_by}}. Your employer's laptop and the plumber are not
      covered. The piano is capped at the limit for one item, and the old sofa and the coats lose something
      for wear. Then the renewal's excess for water comes off, and your voluntary excess too.
validation:
  right:
    - reply: "Expect **£{{payout_with_comma}}.00**, after limits, wear and both excesses."
    - reply: "The piano is capped at £{{limit}}.\n\n- Excess: £{{water}}\n- Voluntary: £{{voluntary}}\n\nPayout: £{{payout}}"
  wrong:
    - name: goes on to another amount
      reply: The items come to £{{payout}}. The policy caps that, and the insurer should pay £{{limit}}.
