name: Validate MJGD packets
description: Check guardrail disclosure packets, and annotate each finding at its line.
inputs:
  path:
    description: A packet, or a folder to search for packets.
    default: .
  key:
    description: A public key file. With one, every packet must be signed by it.
    default: ""
  require:
    description: Any of signed, recomputed and exact, separated by commas.
    default: ""
  strict:
    description: Whether a warning fails the job.
    default: "false"
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.13"
        update-environment: false
    - name: Install mjgd
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/mjgd"
        "$PYTHON" -m pip --python "$RUNNER_TEMP/mjgd" install --quiet "$GITHUB_ACTION_PATH"
    - name: Validate
      shell: bash
      # Inputs pass through the environment, so that they stay text to the shell.
      env:
        PACKETS: ${{ inputs.path }}
        KEY: ${{ inputs.key }}
        REQUIRE: ${{ inputs.require }}
        STRICT: ${{ inputs.strict }}
      run: |
        options=(--format github)
        if [ -n "$KEY" ]; then options+=(--key "$KEY"); fi
        if [ -n "$REQUIRE" ]; then options+=(--require "$REQUIRE"); fi
        if [ "$STRICT" = true ]; then options+=(--strict); fi
        PATH="$RUNNER_TEMP/mjgd/bin:$RUNNER_TEMP/mjgd/Scripts:$PATH" mjgd validate "${options[@]}" -- "$PACKETS"
