#!/bin/bash
# The GitHub Action's one step. Its inputs come as variables, so none of them is ever read as shell code.
set -euo pipefail

flags=(--comment "--base=origin/${GITHUB_BASE_REF:?run this for a pull request}" "--path=${FOLDER:-.}")
[ -z "${MOST:-}" ] || flags+=("--max-removed=$MOST")
if [ -n "${CONFIG:-}" ]; then
  kubeconfig=$(mktemp)
  trap 'rm -f "$kubeconfig"' EXIT
  printf '%s\n' "$CONFIG" >"$kubeconfig"
  flags+=("--kubeconfig=$kubeconfig")
else
  flags+=(--offline)
fi

# The runner obeys lines such as ::error:: in a step's output, and a plan quotes the pull request.
fence=$(head -c 16 /dev/urandom | od -An -tx1 | tr -d ' \n')
echo "::stop-commands::$fence"
status=0
remuda plan . "${flags[@]}" || status=$?
echo "::$fence::"
exit "$status"
