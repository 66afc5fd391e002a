name: Nightly

on:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:
    inputs:
      cells:
        description: Names or patterns of cells, separated by spaces
        default: "*"

permissions:
  contents: read

concurrency: nightly

defaults:
  run:
    shell: bash

env:
  # One cell is searched ten times as deep, in shards. Shards must test the very same library,
  # and for this cell NVIDIA ships a prebuilt one.
  DEEP_CELL: tf220-cpu
  DEEP_SHARDS: 4

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    outputs:
      jobs: ${{ steps.list.outputs.jobs }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/suite
      - id: list
        name: List the jobs
        env:
          CELLS: ${{ inputs.cells || '*' }}
          GPU_RUNNER: ${{ vars.GPU_RUNNER }}
        run: |
          read -ra patterns <<< "$CELLS"
          if [ -z "$GPU_RUNNER" ]; then
            echo "::warning::No GPU cell runs: the repository variable GPU_RUNNER is not set."
          fi
          jobs=$(dalitf matrix list --json "${patterns[@]}" | jq -c '[
            .cells[]
            | select(.device == "cpu" or env.GPU_RUNNER != "")
            | (if .name == env.DEEP_CELL then env.DEEP_SHARDS | tonumber else 1 end) as $shards
            | {cell: .name, shard: range(1; $shards + 1), shards: $shards,
               runner: (if .device == "gpu" then env.GPU_RUNNER else "ubuntu-24.04" end)}
          ]')
          echo "jobs=$jobs" >> "$GITHUB_OUTPUT"

  cell:
    name: ${{ matrix.cell }} ${{ matrix.shard }}/${{ matrix.shards }}
    needs: plan
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.jobs) }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/suite
      # Exit code 1 is a finding. Whether it is a new one is for the report job to say.
      - name: Run the cell
        env:
          CELL: ${{ matrix.cell }}
          SHARD: ${{ matrix.shard }}/${{ matrix.shards }}
        run: |
          options=()
          if [ "$CELL" = "$DEEP_CELL" ]; then
            options=(--shard "$SHARD" --depth 10 --seed "$GITHUB_RUN_NUMBER")
          fi
          dalitf matrix run "$CELL" --no-checkpoints -- "${options[@]}" || [ $? -eq 1 ]
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.cell }}-${{ matrix.shard }}
          path: dalitf-results
          overwrite: true
          retention-days: 7

  checkpoints:
    name: checkpoints (${{ matrix.plugin }})
    if: ${{ (inputs.cells || '*') == '*' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        plugin: [nvidia, reference]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/suite
      - name: Restore each TensorFlow's checkpoint under the next
        env:
          PLUGIN: ${{ matrix.plugin }}
        run: dalitf matrix checkpoints --plugin "$PLUGIN" --free
      - if: ${{ !cancelled() }}
        run: cat dalitf-results/checkpoints.md >> "$GITHUB_STEP_SUMMARY"

  report:
    needs: [plan, cell]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      actions: read
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/suite
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - name: Merge the shards of each cell
        env:
          JOBS: ${{ needs.plan.outputs.jobs }}
        run: |
          mkdir runs
          status=0
          for cell in $(jq -r '[.[].cell] | unique[]' <<< "$JOBS"); do
            mapfile -t parts < <(find shards -type d -name "$cell")
            if [ ${#parts[@]} -eq 0 ]; then
              echo "::error::$cell left no results"
              status=1
            elif jq -es 'all(.[]; (.shard // "") == "")' "${parts[@]/%//results.json}" > /dev/null; then
              cp -r "${parts[0]}" "runs/$cell" # not split, or never built
            else
              dalitf merge "${parts[@]}" --out "runs/$cell" || [ $? -eq 1 ] || status=1
            fi
          done
          exit "$status"
      - name: Render the report
        if: ${{ !cancelled() }}
        run: |
          dalitf report runs --out report
          dalitf report runs --out report/runs --format compact
          cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: report
          overwrite: true
      - name: Compare with the last nightly run
        if: ${{ !cancelled() && (inputs.cells || '*') == '*' }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          earlier=$(gh run list --workflow nightly.yml --event schedule --status completed \
            --limit 14 --json databaseId --jq '.[].databaseId')
          for run in $earlier; do
            if [ "$run" != "$GITHUB_RUN_ID" ] && gh run download "$run" --name report --dir last; then
              dalitf diff last/runs report/runs --markdown | tee -a "$GITHUB_STEP_SUMMARY"
              exit
            fi
          done
          echo "There is no earlier nightly report to compare with." >> "$GITHUB_STEP_SUMMARY"
