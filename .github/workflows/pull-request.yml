name: Pull request

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  tox:
    name: ${{ matrix.env }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        env: [lint, tests, mutation, lowest, tf215-cpu, tf215-cpu-reference]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: ./toxw -e "$TOX_ENVIRONMENT"
        env:
          TOX_ENVIRONMENT: ${{ matrix.env }}
      - if: ${{ !cancelled() && startsWith(matrix.env, 'tf') }}
        uses: actions/upload-artifact@v7
        with:
          name: results-${{ matrix.env }}
          path: dalitf-results
          overwrite: true
