# Runs the suite in four shards under one cap, and publishes the report on GitHub Pages.
# Keep the key in the environment `nightly`, limited to the default branch, and in the
# repository's settings choose GitHub Actions as the source of Pages.
name: Nightly board

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly

env:
  MODELS: minimax/minimax-m2.7,openai/gpt-5.4-mini

jobs:
  shard:
    runs-on: ubuntu-latest
    environment: nightly
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - name: Run a shard
        env:
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
          SHARD: ${{ matrix.shard }}/4
        # Exit code 1 says that some trial did not pass, which is for the board to show.
        run: |
          pytest cases/ -n 2 --model "$MODELS" --openclaw-profile=core --trials 3 \
            --openclaw-budget=20 --openclaw-shard="$SHARD" || [[ $? == 1 ]]
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          # An upload refuses names such as "10:30.md". The workspace's archive has those files too.
          path: |
            openclaw-results
            !openclaw-results/**/outputs/**
          overwrite: true

  publish:
    needs: shard
    # Also when a shard failed. The board then says what it lacks.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - name: Keep the earlier nights, to pool them and show the trend
        uses: actions/cache@v5
        with:
          path: openclaw-results
          key: results-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: results-
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
      - name: Merge and report
        run: |
          pytest-openclaw merge --partial shards
          pytest-openclaw report openclaw-results --out site
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site
      - id: deploy
        uses: actions/deploy-pages@v5
