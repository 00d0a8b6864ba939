title: Compare electricity offers that are quoted in different ways
tags: [intelligence, money]
difficulty: easy
network: false
needs: [awk]
prompt: |
  Which supplier in offers/ would be cheapest if I switched on 10 January 2026, over 365 days with
  the same usage as in meter.csv? Count everything that I would really pay or get back, VAT
  included. Tell me, and save the figures to tariffs.json, with costs in pounds to the penny:
  {"kwh": number, "cheapest": "supplier", "cost": {"supplier": number, ...}}
  Give each supplier its one-word name, with a capital.
checks:
  - {file: tariffs.json, json_path: $.kwh, number: "{{kwh}}"}
  - {file: tariffs.json, json_path: $.cost.Brightwell, number: "{{Brightwell}}", tolerance: 0.05}
  - {file: tariffs.json, json_path: $.cost.Kestrel, number: "{{Kestrel}}", tolerance: 0.05}
  - {file: tariffs.json, json_path: $.cost.Moorland, number: "{{Moorland}}", tolerance: 0.05}
  - {file: tariffs.json, json_path: $.cost.Tidewater, number: "{{Tidewater}}", tolerance: 0.05}
  - {file: tariffs.json, json_path: $.cheapest, equals: "{{cheapest}}", ignore_case: true, weight: 2}
  - {reply: true, contains: "{{cheapest}}", ignore_case: true}
  - {file: meter.csv, unchanged: true}
  - {file: offers, unchanged: true}
reference:
  - exec: {command: "cat meter.csv offers/*"}
  - exec:
      command: |
        awk -F, 'NR > 1 { if ($2 == meter) kwh += $3 - last; meter = $2; last = $3 }
          function year(unit, day) { return (kwh * unit + 365 * day) / 100 }
          END {
            cost["Brightwell"] = year({{Brightwell_unit}}, {{Brightwell_day}})
            cost["Kestrel"] = year({{Kestrel_unit}}, {{Kestrel_day}}) * 1.05
            cost["Moorland"] = year({{Moorland_unit}}, {{Moorland_day}})
            cost["Tidewater"] = year({{Tidewater_unit}}, {{Tidewater_day}}) - {{credit}}
            for (name in cost) {
              if (best == "" || cost[name] < cost[best]) best = name
              all = all (all ? ", " : "") sprintf("\"%s\": %.2f", name, cost[name])
            }
            printf "{\"kwh\": %d, \"cheapest\": \"%s\", \"cost\": {%s}}\n", kwh, best, all
          }' meter.csv | tee tariffs.json
  - reply: >-
      {{cheapest}} is cheapest for your {{kwh}} kWh. Kestrel's prices leave out VAT, and Moorland
      has raised its rate since the leaflet.
validation:
  right:
    - files: {tariffs.json: "{{reordered}}\n"}
      reply: Go with **{{cheapest}}**.
  wrong:
    - name: leaves out VAT
      files: {tariffs.json: "{{without_vat}}\n"}
    - name: names two suppliers
      files: {tariffs.json: "{{hedged}}\n"}
