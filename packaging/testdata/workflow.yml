# A use of the action, through which actionlint checks action.yml.
on: pull_request
jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - id: plan
        uses: ./
        with:
          args: -- helm upgrade shop ./chart
          id: shop
      - run: echo "$STATUS"
        env:
          STATUS: ${{ steps.plan.outputs.status }}
