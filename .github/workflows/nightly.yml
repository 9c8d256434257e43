name: Nightly
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  fresh-seeds:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.work
      - run: go test ./conformance -timeout 0 -rapid.seed "$GITHUB_RUN_ID" -rapid.checks 20000
      - run: bash scripts/fuzz 3m
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: failing-inputs
          path: "**/testdata/fuzz"
