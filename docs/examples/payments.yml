# Copy this to .github/workflows/. It expects tillproof's own repository as a submodule, at tools/tillproof.
name: Payments

on:
  pull_request:
    paths:
      - "**/*pay*"
      - "**/*pay*/**"
      - "**/*checkout*"
      - "**/*checkout*/**"
      - "**/*stripe*"
      - "**/*order*"
      - "**/*webhook*"
      - "**/migrations/**"
      - tillproof.toml

permissions:
  actions: read # the upload needs it in a private repository
  contents: read
  security-events: write

jobs:
  tillproof:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: ./tools/tillproof
        with:
          depth: quick
          baseline: tillproof-baseline.json
      - if: ${{ !cancelled() && hashFiles('tillproof-results/results.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: tillproof-results/results.sarif
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v5
        with:
          name: tillproof-report
          path: tillproof-results/report.html
