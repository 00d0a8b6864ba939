title: Time five dishes through one oven
tags: [scheduling]
network: false
needs: [python3]
prompt: |
  We eat at 19:00, and I get home at 16:00 to a cold oven. Work out when each of the five dishes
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
reference:
  - exec: {command: cat recipes.md oven.md receipt.txt}
  - write:
      path: work_back.py
      content: |
        import re

        grams = int(re.search(r"chicken +(\d+) g", open("receipt.txt").read())[1])
        dinner, chicken = 19 * 60, grams // 500 * 20 + 20
        end_of_200 = dinner - 35 - 10
        end_of_180 = end_of_200 - chicken - 10
        print("dish,in,out")
        for dish, length, out in [("Crumble", 30, end_of_180), ("Chicken", chicken, end_of_200),
                                  ("Carrots", 25, end_of_200), ("Potatoes", 35, dinner),
                                  ("Rolls", 12, dinner - 10)]:
            print(dish, *(f"{at // 60}:{at % 60:02}" for at in (out - length, out)), sep=",")
  - exec: {command: "python3 work_back.py | tee plan.csv && rm work_back.py"}
  - reply: >-
      It fits: the crumble at 16:15, the chicken at 16:55 with the carrots joining it at 17:50,
      then the potatoes at 18:25 and the rolls at 18:38. The full times are in plan.csv.
