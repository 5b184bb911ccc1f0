#!/usr/bin/env bash
# The GitHub Action's checks. Each runs even if an earlier one fails, so that one push shows every finding.
set -euo pipefail

stop() {
    echo "::error::$1"
    exit 1
}

# A mistyped value must not turn a check off.
is_on() {
    case "$2" in
        true) return 0 ;;
        false | "") return 1 ;;
        *) stop "The input $1 takes true or false." ;;
    esac
}

# The base branch may have moved on since the checkout, and its newer changes are not this one's.
base_commit() {
    if [[ -n ${GITHUB_BASE_REF:-} ]]; then
        git merge-base "refs/remotes/origin/$GITHUB_BASE_REF" HEAD
    else
        # A new branch, or one that was force-pushed, has no earlier commit in the clone.
        git merge-base "$EVENT_BASE" HEAD 2>/dev/null || git merge-base "refs/remotes/origin/$DEFAULT_BRANCH" HEAD
    fi
}

if [[ $(git rev-parse --is-shallow-repository) != false ]]; then
    stop "Schemary needs the repository's history. Run actions/checkout first, with fetch-depth: 0."
fi
against=${INPUT_AGAINST:-$(base_commit)} || stop "There is no commit to compare with. Give the input against."

path=${INPUT_PATH:-.}
common=(--format github)
if is_on fail-on-warning "$INPUT_FAIL_ON_WARNING"; then common+=(--fail-on-warning); fi
judging=("${common[@]}")
if is_on allow-weakening "$INPUT_ALLOW_WEAKENING"; then judging+=(--allow-weakening); fi

status=0
if is_on lint "$INPUT_LINT"; then
    schemary lint "${common[@]}" --against="$against" -- "$path" || status=1
fi
schemary check "${judging[@]}" --against="$against" ${INPUT_BASELINE:+"--baseline=$INPUT_BASELINE"} -- "$path" || status=1

if [[ -n $INPUT_REGISTRY ]]; then
    export SCHEMARY_REGISTRY_HOSTS=$INPUT_REGISTRY
    if [[ -n $INPUT_CONTEXT ]]; then export SCHEMARY_REGISTRY_CONTEXT=$INPUT_CONTEXT; fi
    if [[ -n $INPUT_TOKEN ]]; then
        export SCHEMARY_SASL_MECHANISM=OAUTHBEARER SCHEMARY_PASS=token:$INPUT_TOKEN
    elif [[ -n $INPUT_USER ]]; then
        export SCHEMARY_USER=$INPUT_USER SCHEMARY_PASS=$INPUT_PASSWORD
    fi
    planned=0
    schemary plan "${judging[@]}" --detailed-exitcode -- "$path" || planned=$?
    case $planned in
        0) echo changes=false >>"$GITHUB_OUTPUT" ;;
        2) echo changes=true >>"$GITHUB_OUTPUT" ;;
        *) status=1 ;;
    esac
fi
exit $status
