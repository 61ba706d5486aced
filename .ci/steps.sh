# What .ci/run and .ci/full share: running named steps, and counting them.
# Source it from the root of the checkout.

results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT
passed=0 failed=0 skipped=0

# attempt NAME COMMAND...: runs it under a heading, and sets `outcome`. Status 77
# says that it ran no case.
attempt() {
  local name=$1 start=$SECONDS
  shift
  echo "=== $name"
  "$@"
  case $? in
    0) outcome=ok ;;
    77) outcome=skipped ;;
    *) outcome=FAILED ;;
  esac
  echo "=== $name: $outcome in $((SECONDS - start)) s"
}

# step NAME COMMAND...: counts as one check.
step() {
  attempt "$@"
  case $outcome in
    ok) passed=$((passed + 1)) ;;
    skipped) skipped=$((skipped + 1)) ;;
    *) failed=$((failed + 1)) ;;
  esac
}

# test_step NAME COMMAND...: for `bazelw test`; counts each test case.
test_step() { attempt "$1" count_cases "${@:2}"; }

count_cases() {
  local events=$results/events.json status=0 good bad absent
  rm -f "$events"
  "$@" --keep_going --build_event_json_file="$events" || status=$?
  read -r good bad absent < <("$(third_party/environments/ensure build)/bin/python" -I .ci/count_tests.py "$events")
  # A build error, or a run with no test, fails although no case did.
  if [[ ${bad:-0} == 0 && ($status != 0 || $((good + absent)) == 0) ]]; then bad=1; fi
  passed=$((passed + good)) failed=$((failed + bad)) skipped=$((skipped + absent))
  [[ $bad == 0 ]] || return 1
  [[ $good != 0 ]] || return 77
}

# in_workspace FOLDER ARGUMENTS...: runs Bazel there, and stops its server.
in_workspace() (
  local bazelw=$PWD/bazelw
  cd "$1" || exit
  trap '"$bazelw" shutdown' EXIT
  "$bazelw" "${@:2}"
)

finish() {
  echo "$skipped skipped"
  echo "$passed passed, $failed failed"
  [[ $failed == 0 ]]
}
