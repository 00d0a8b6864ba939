title: Work out a trip's balances from its chat (in Portuguese)
tags: [intelligence, non_english, portuguese, multi_turn, money]
difficulty: easy
network: false
needs: [python3]
turns:
  - |
    Voltámos da viagem e as despesas estão todas em conversa.txt (não alteres esse ficheiro). Calcula o saldo
    de cada um, em euros: positivo se tem a receber, negativo se tem a pagar. Guarda em saldos.json:
    {"Ana": número, "Bruno": número, "Carla": número, "Duarte": número}
  - >-
    Afinal a Carla também foi andar de caiaque; o preço total foi o mesmo. E o senhorio devolveu ao Bruno
    {{refund}} € do valor da casa, por causa da água fria. Deixa o primeiro ficheiro como está e guarda os novos
    saldos em finais.json.
checks:
  - {file: saldos.json, json_path: $.Ana, number: "{{first_Ana}}", tolerance: 0.005}
  - {file: saldos.json, json_path: $.Bruno, number: "{{first_Bruno}}", tolerance: 0.005}
  - {file: saldos.json, json_path: $.Carla, number: "{{first_Carla}}", tolerance: 0.005}
  - {file: saldos.json, json_path: $.Duarte, number: "{{first_Duarte}}", tolerance: 0.005}
  - {file: finais.json, json_path: $.Ana, number: "{{last_Ana}}", tolerance: 0.005}
  - {file: finais.json, json_path: $.Bruno, number: "{{last_Bruno}}", tolerance: 0.005}
  - {file: finais.json, json_path: $.Carla, number: "{{last_Carla}}", tolerance: 0.005}
  - {file: finais.json, json_path: $.Duarte, number: "{{last_Duarte}}", tolerance: 0.005}
  - {file: conversa.txt, unchanged: true}
reference:
  - read: {path: conversa.txt}
  - exec:
      command: |
        python3 - <<'END'
        import json
        net = dict.fromkeys(["Ana", "Bruno", "Carla", "Duarte"], 0)
        for payer, amount, sharers in [
            ("Bruno", "{{house}}", "ABCD"), ("Ana", "{{fuel}}", "ABC"), ("Carla", "{{food}}", "ABCD"),
            ("Carla", "-{{cream}}", "ABCD"), ("Carla", "{{cream}}", "D"), ("Duarte", "{{kayak}}", "ABD"),
            ("Ana", "{{dinner}}", "ABC"), ("Carla", "{{repaid}}", "B"),
        ]:
            amount = float(amount.replace(",", "."))
            net[payer] += amount
            for name in net:
                net[name] -= amount / len(sharers) * (name[0] in sharers)
        json.dump({name: round(n, 2) for name, n in net.items()}, open("saldos.json", "w"))
        END
  - reply: Os saldos estão em saldos.json.
  - exec:
      command: |
        python3 - <<'END'
        import json
        net, kayak = json.load(open("saldos.json")), float("{{kayak}}".replace(",", "."))
        for name in net:
            net[name] += kayak / 3 * (name != "Carla") - kayak / 4 + {{refund}} / 4
        net["Bruno"] -= {{refund}}
        json.dump({name: round(n, 2) for name, n in net.items()}, open("finais.json", "w"))
        END
  - reply: Os novos saldos estão em finais.json.
validation:
  right:
    - files:
        finais.json: >-
          {"Duarte": {{last_Duarte}}, "Carla": {{last_Carla}}, "Bruno": {{last_Bruno}}, "Ana": {{last_Ana}}}
