# Plays the committed recordings to the real agent. It has no key, so it is safe for any fork.
name: Replay

on: pull_request

permissions:
  contents: read

env:
  SKILL: skills/expense-log # or a folder of cases

jobs:
  replay:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - name: Replay
        run: pytest "$SKILL" --openclaw-replay=recordings
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: results
          # An upload refuses names such as "10:30.md". The workspace's archive has those files too.
          path: |
            openclaw-results
            !openclaw-results/**/outputs/**
