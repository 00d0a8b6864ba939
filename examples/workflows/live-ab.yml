# A maintainer starts this from the default branch, for a commit that they have read.
# Keep the key in the environment `live-models`, limited to that branch and with required reviewers.
name: Live A/B

on:
  workflow_dispatch:
    inputs:
      commit:
        description: The full id of the pull request's commit
        required: true

permissions:
  contents: read

concurrency: live-ab

env:
  SKILL: skills/expense-log
  MODEL: minimax/minimax-m2.7

jobs:
  ab:
    runs-on: ubuntu-latest
    environment: live-models
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt

      # Only what runs inside the agent's container comes from the contributor. The evals,
      # pytest's settings and all that pytest would import stay as they are on this branch.
      - name: Take the contributor's skill
        env:
          COMMIT: ${{ inputs.commit }}
        run: |
          [[ $COMMIT =~ ^[0-9a-f]{40}$ ]]
          git fetch --depth=1 origin "$COMMIT"
          [[ $(git cat-file -t "$COMMIT:$SKILL") == tree ]]
          git restore --source="$COMMIT" -- "$SKILL" \
            ":!$SKILL/evals" ":!$SKILL/conftest.py" ":!$SKILL/__init__.py"

      - name: Compare it with this branch's
        env:
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
        run: |
          pytest "$SKILL/evals" -c /dev/null --rootdir=. --noconftest -n 2 --model "$MODEL" \
            --openclaw-ab=regression --openclaw-against=HEAD --trials 5 --openclaw-budget=3

      - name: Record again
        env:
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
        run: |
          pytest "$SKILL/evals" -c /dev/null --rootdir=. --noconftest -n 2 --model "$MODEL" \
            --openclaw-record=recordings --openclaw-budget=2

      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: results-and-recordings
          # An upload refuses names such as "10:30.md". The workspace's archive has those files too.
          path: |
            openclaw-results
            !openclaw-results/**/outputs/**
            recordings
