name: derive check
description: Check the formulas in Markdown, LaTeX, notebooks, reStructuredText and docstrings.
branding:
  icon: check-circle
  color: green

inputs:
  paths:
    description: Files and folders to check, one a line. By default those of [tool.derive], or the whole repository.
    default: ""
  strict:
    description: With "true", also fail claims that are not decided.
    default: "false"
  fail-under:
    description: Fail if a smaller percentage of the claims is decided.
    default: ""
  python-version:
    description: The Python that derive runs on, 3.11 or later. The job's own Python is left as it is.
    default: "3.12"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false
    # Inputs reach the script as variables, so that none is ever read as shell code.
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_FAIL_UNDER: ${{ inputs.fail-under }}
      run: |
        venv="$RUNNER_TEMP/derive-venv"
        "$PYTHON" -I -m venv "$venv"
        bin="$venv/bin"
        [ -d "$bin" ] || bin="$venv/Scripts"
        [ -x "$bin/derive" ] || "$bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"

        arguments=(check --format github)
        if [ "$INPUT_STRICT" = true ]; then arguments+=(--strict); fi
        if [ -n "$INPUT_FAIL_UNDER" ]; then arguments+=(--fail-under "$INPUT_FAIL_UNDER"); fi
        arguments+=(--)
        while IFS= read -r path; do
          if [ -n "$path" ]; then arguments+=("$path"); fi
        done <<< "$INPUT_PATHS"
        "$bin/derive" "${arguments[@]}"
