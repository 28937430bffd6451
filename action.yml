name: tillproof
description: Finds the races, lost replies and duplicate webhooks that break a shop's payments.
branding:
  icon: credit-card
  color: green

inputs:
  target:
    description: A folder with a tillproof.toml, or such a file.
    default: .
  depth:
    description: quick, standard or deep.
    default: quick
  baseline:
    description: The result.json of an earlier scan. Only findings that it lacks fail the job.
    default: ""
  arguments:
    description: More flags for `tillproof scan`, with spaces between them.
    default: ""
  out:
    description: The folder for the results.
    default: tillproof-results

outputs:
  verdict:
    description: PASS, FAIL or UNKNOWN.
    value: ${{ steps.summary.outputs.verdict }}

runs:
  using: composite
  steps:
    # Ubuntu 24.04 keeps user namespaces from bubblewrap. A hosted runner is thrown away, so that is lifted only there.
    - name: Allow the sandbox
      shell: bash
      run: |
        setting=kernel.apparmor_restrict_unprivileged_userns
        [[ $(sysctl -n $setting 2>/dev/null) == 1 ]] || exit 0
        if [[ $RUNNER_ENVIRONMENT == github-hosted ]]; then
          sudo -n sysctl -w $setting=0
        else
          echo "::notice::AppArmor restricts user namespaces here. Unless bwrap has a profile, Docker will hold the shop."
        fi

    - name: Install what is missing
      shell: bash
      run: |
        "$GITHUB_ACTION_PATH/run" setup || sudo -n --preserve-env=PATH "$GITHUB_ACTION_PATH/run" setup

    # Inputs reach the shell only as variables, so none can be a command.
    - name: Scan
      id: scan
      shell: bash
      env:
        TARGET: ${{ inputs.target }}
        DEPTH: ${{ inputs.depth }}
        BASELINE: ${{ inputs.baseline }}
        ARGUMENTS: ${{ inputs.arguments }}
        OUT: ${{ inputs.out }}
      run: |
        read -ra more <<<"$ARGUMENTS"
        # The shop's text is printed, and the runner must not take any of it for a command.
        pause=$(head -c 16 /dev/urandom | od -An -tx1 | tr -d ' \n')
        echo "::stop-commands::$pause"
        code=0
        "$GITHUB_ACTION_PATH/run" scan --depth="$DEPTH" --out="$OUT" ${BASELINE:+--baseline="$BASELINE"} \
          "${more[@]}" -- "$TARGET" || code=$?
        echo "::$pause::"
        echo "code=$code" >>"$GITHUB_OUTPUT"

    - name: Summarise
      id: summary
      shell: bash
      env:
        CODE: ${{ steps.scan.outputs.code }}
        OUT: ${{ inputs.out }}
      run: |
        case $CODE in 0) verdict=PASS ;; 1) verdict=FAIL ;; *) verdict=UNKNOWN ;; esac
        echo "verdict=$verdict" >>"$GITHUB_OUTPUT"
        if [[ $CODE == [013] && -f $OUT/summary.md ]]; then cat "$OUT/summary.md" >>"$GITHUB_STEP_SUMMARY"; fi
        exit "$CODE"
