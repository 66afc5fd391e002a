name: Install dalitf
description: Installs the checked-out suite, without TensorFlow, and puts `dalitf` on the PATH.
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      with:
        python-version: "3.11"
    - shell: bash
      run: |
        python -m venv "$RUNNER_TEMP/dalitf"
        "$RUNNER_TEMP/dalitf/bin/pip" install --quiet --editable '.[matrix]'
        echo "$RUNNER_TEMP/dalitf/bin" >> "$GITHUB_PATH"
