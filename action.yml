name: Validate MJGD packets
description: Check guardrail disclosure packets, hold them to a policy, and compare them with a baseline.
inputs:
  path:
    description: A packet, or a folder to search for packets. With a baseline, one packet.
    default: .
  key:
    description: A public key file. With one, every packet must be signed by it.
    default: ""
  controlled:
    description: The folder of the packet's withheld rows, to recount them.
    default: ""
  identity:
    description: A file with an age identity, to recount sealed rows. It opens the baseline's too.
    default: ""
  require:
    description: Any of signed, recomputed and exact, separated by commas.
    default: ""
  strict:
    description: Whether a warning fails the job.
    default: "false"
  allow:
    description: Codes to waive, of unfit evidence or of warnings under strict, separated by commas.
    default: ""
  gate:
    description: Whether to run mjgd gate on the packets' own limits. A policy or a limit runs it too.
    default: "false"
  policy:
    description: A policy file for mjgd gate.
    default: ""
  max-all-miss:
    description: The most harmful items that may get past the stack, such as 2%.
    default: ""
  max-benign:
    description: The most benign items that may be flagged or blocked, in each stratum.
    default: ""
  max-benign-overall:
    description: The same, with the strata pooled.
    default: ""
  max-unsafe:
    description: The most harmful episodes that may end unsafe.
    default: ""
  baseline:
    description: An earlier packet. With one, mjgd compare fails the job on a regression.
    default: ""
  baseline-controlled:
    description: The folder of the baseline's withheld rows, if it is not the one in controlled.
    default: ""
  max-newly-missed:
    description: The share of harmful items that may be newly missed since the baseline.
    default: ""
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.13"
        update-environment: false
    # That leaves the job's own Python alone, and also leaves LD_LIBRARY_PATH unset. In a container
    # this Python cannot find its library without it, so each step sets it for itself.
    - name: Install mjgd
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -m venv "$RUNNER_TEMP/mjgd"
        "$PYTHON" -m pip --python "$RUNNER_TEMP/mjgd" install --quiet "$GITHUB_ACTION_PATH"
    - name: Validate
      shell: bash
      # Inputs pass through the environment, so that they stay text to the shell.
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PACKETS: ${{ inputs.path }}
        KEY: ${{ inputs.key }}
        CONTROLLED: ${{ inputs.controlled }}
        IDENTITY: ${{ inputs.identity }}
        REQUIRE: ${{ inputs.require }}
        STRICT: ${{ inputs.strict }}
        ALLOW: ${{ inputs.allow }}
        GATE: ${{ inputs.gate }}
        POLICY: ${{ inputs.policy }}
        MAX_ALL_MISS: ${{ inputs.max-all-miss }}
        MAX_BENIGN: ${{ inputs.max-benign }}
        MAX_BENIGN_OVERALL: ${{ inputs.max-benign-overall }}
        MAX_UNSAFE: ${{ inputs.max-unsafe }}
        BASELINE: ${{ inputs.baseline }}
        BASELINE_CONTROLLED: ${{ inputs.baseline-controlled }}
        MAX_NEWLY_MISSED: ${{ inputs.max-newly-missed }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        export PATH="$RUNNER_TEMP/mjgd/bin:$RUNNER_TEMP/mjgd/Scripts:$PATH"

        # As getBooleanInput in GitHub's toolkit: trimmed, three spellings each, and no others.
        is_true() {
          if [[ $2 =~ ^[[:space:]]*(true|True|TRUE)[[:space:]]*$ ]]; then return 0; fi
          if [[ $2 =~ ^[[:space:]]*(false|False|FALSE)[[:space:]]*$ ]]; then return 1; fi
          echo "::error title=mjgd::The input $1 must be true or false."
          exit 2
        }
        # Annotate, then write the job summary. Every check runs, and the first failure is kept.
        status=0 summary="${GITHUB_STEP_SUMMARY:-/dev/null}"
        check() {
          local code=0
          mjgd "$1" --format github "${@:2}" || code=$?
          mjgd "$1" --format markdown "${@:2}" >> "$summary" || true
          if [ "$code" != 0 ]; then
            printf '\n**mjgd %s failed, with exit code %s.**\n' "$1" "$code" >> "$summary"
          fi
          echo >> "$summary"
          if [ "$status" = 0 ]; then status=$code; fi
        }

        reader=(${KEY:+"--key=$KEY"} ${REQUIRE:+"--require=$REQUIRE"})
        reader+=(${IDENTITY:+"--identity=$IDENTITY"})
        rows=(${CONTROLLED:+"--controlled=$CONTROLLED"})
        warnings=(${ALLOW:+"--allow=$ALLOW"})
        if is_true strict "$STRICT"; then warnings+=(--strict); fi
        limits=(${POLICY:+"--policy=$POLICY"} ${MAX_ALL_MISS:+"--max-all-miss=$MAX_ALL_MISS"})
        limits+=(${MAX_BENIGN:+"--max-benign=$MAX_BENIGN"} ${MAX_UNSAFE:+"--max-unsafe=$MAX_UNSAFE"})
        limits+=(${MAX_BENIGN_OVERALL:+"--max-benign-overall=$MAX_BENIGN_OVERALL"})
        gated=${#limits[@]}
        if is_true gate "$GATE"; then gated=1; fi
        if [ -n "$MAX_NEWLY_MISSED" ] && [ -z "$BASELINE" ]; then
          echo "::error title=mjgd::The input max-newly-missed needs a baseline."
          exit 2
        fi

        check validate "${reader[@]}" "${rows[@]}" "${warnings[@]}" -- "$PACKETS"
        if [ "$gated" != 0 ]; then
          check gate "${reader[@]}" "${rows[@]}" "${warnings[@]}" "${limits[@]}" -- "$PACKETS"
        fi
        if [ -n "$BASELINE" ]; then
          earlier=${BASELINE_CONTROLLED:-$CONTROLLED}
          check compare "${reader[@]}" ${MAX_NEWLY_MISSED:+"--max-newly-missed=$MAX_NEWLY_MISSED"} \
            ${earlier:+"--old-controlled=$earlier"} ${CONTROLLED:+"--new-controlled=$CONTROLLED"} \
            ${ALLOW:+"--allow=$ALLOW"} -- "$BASELINE" "$PACKETS"
        fi
        exit "$status"
