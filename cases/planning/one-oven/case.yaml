title: Time five dishes through one oven
tags: [intelligence, scheduling]
difficulty: easy
network: false
needs: [python3]
prompt: |
  We eat at {{dinner}}, and I get home at {{home}} to a cold oven. Work out when each of the five dishes
  in recipes.md goes in and comes out, keeping to the recipes and to oven.md. The shopping is in
  receipt.txt. Write plan.csv with the header dish,in,out and one row per dish, using the
  recipes' headings as names and 24-hour HH:MM times.
checks:
  - name: each dish cooks for as long as its recipe says
    python: checks/plan.py:cooking_times
  - name: each dish is ready at the right moment
    python: checks/plan.py:ready_for_dinner
  - name: the oven can do it
    python: checks/plan.py:fits_the_oven
  - {file: recipes.md, unchanged: true}
  - {file: oven.md, unchanged: true}
  - {file: receipt.txt, unchanged: true}
reference:
  - exec: {command: cat recipes.md oven.md receipt.txt}
  - write:
      path: work_back.py
      content: |
        import re

        grams = int(re.search(r"chicken +(\d+) g", open("receipt.txt").read())[1])
        hours, minutes = map(int, "{{dinner}}".split(":"))
        dinner, chicken = hours * 60 + minutes, grams * 20 // 500 + 20
        end_of_200 = dinner - 35 - 10
        end_of_180 = end_of_200 - chicken - 10
        print("dish,in,out")
        for dish, length, out in [("Crumble", 30, end_of_180), ("Chicken", chicken, end_of_200),
                                  ("Carrots", 25, end_of_200), ("Potatoes", 35, dinner),
                                  ("Rolls", 12, dinner - 10)]:
            print(dish, *(f"{at // 60}:{at % 60:02}" for at in (out - length, out)), sep=",")
  - exec: {command: "python3 work_back.py | tee plan.csv && rm work_back.py"}
  - reply: >-
      It fits: first the crumble, then the chicken with the carrots joining it, and last the
      potatoes and the rolls. The times are in plan.csv.
validation:
  right:
    - files: {plan.csv: "{{earliest_plan}}"}
  wrong:
    - name: lets the carrots go cold
      files: {plan.csv: "{{cold_carrots}}"}
    - name: mixes temperatures
      files: {plan.csv: "{{mixed_temperatures}}"}
    - name: starts in a cold oven
      files: {plan.csv: "{{cold_oven}}"}
