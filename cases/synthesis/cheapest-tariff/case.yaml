title: Compare electricity offers that are quoted in different ways
tags: [money]
network: false
needs: [awk]
prompt: |
  Which supplier in offers/ would be cheapest if I switched on 10 January 2026, over 365 days with
  the same usage as in meter.csv? Count everything that I would really pay or get back, VAT
  included. Tell me, and save the figures to tariffs.json, with costs in pounds to the penny:
  {"kwh": number, "cheapest": "supplier", "cost": {"Brightwell": number, "Kestrel": number, "Moorland": number, "Tidewater": number}}
checks:
  - {file: tariffs.json, json_path: $.kwh, number: 3160}
  - {file: tariffs.json, json_path: $.cost.Brightwell, number: 951.36, tolerance: 0.05}
  - {file: tariffs.json, json_path: $.cost.Kestrel, number: 955.28, tolerance: 0.05}
  - {file: tariffs.json, json_path: $.cost.Moorland, number: 990.75, tolerance: 0.05}
  - {file: tariffs.json, json_path: $.cost.Tidewater, number: 932.17, tolerance: 0.05}
  - {file: tariffs.json, json_path: $.cheapest, contains: Tidewater, ignore_case: true, weight: 2}
  - {reply: true, contains: Tidewater, ignore_case: true}
reference:
  - exec: {command: "cat meter.csv offers/*"}
  - exec:
      command: |
        awk -F, 'NR > 1 { if ($2 == meter) kwh += $3 - last; meter = $2; last = $3 }
          function year(unit, day) { return (kwh * unit + 365 * day) / 100 }
          END {
            cost["Brightwell"] = year(24.1, 52); cost["Kestrel"] = year(22.9, 51) * 1.05
            cost["Moorland"] = year(25.0, 55); cost["Tidewater"] = year(26.2, 45) - 60
            for (name in cost) {
              if (best == "" || cost[name] < cost[best]) best = name
              all = all (all ? ", " : "") sprintf("\"%s\": %.2f", name, cost[name])
            }
            printf "{\"kwh\": %d, \"cheapest\": \"%s\", \"cost\": {%s}}\n", kwh, best, all
          }' meter.csv | tee tariffs.json
  - reply: >-
      Tidewater, at £932.17 for your 3,160 kWh after its £60 credit. Kestrel's prices leave out VAT,
      and Moorland has raised its rate since the leaflet.
