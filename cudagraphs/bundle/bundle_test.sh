#!/bin/bash
# With no GPU, the bundle must load only its own libraries and skip everything.
set -euo pipefail

folder="$TEST_TMPDIR/any folder"
mkdir "$folder"
tar -xzf "$1" -C "$folder"
bundle=$folder/kerf-gpu-checks
cd /
# Or the tests inside would report their skips as this one's result.
unset XML_OUTPUT_FILE GTEST_OUTPUT

for program in "$bundle"/bin/*; do
  loaded=$(LD_TRACE_LOADED_OBJECTS=1 "$program")
  if grep -vE "$bundle/bin/../lib/|linux-vdso|ld-linux|lib(c|m|dl|rt|pthread)\.so" <<<"$loaded"; then
    echo "$program loads those from outside the bundle"
    exit 1
  fi
done

status=0
output=$(CUDA_VISIBLE_DEVICES='' "$bundle/run") || status=$?
echo "$output"
[[ $status == 77 ]]
grep -Eq '^gpu_contract_test: 0 passed, [1-9][0-9]* skipped$' <<<"$output"
grep -Eq '^cuda_device_test: 0 passed, [1-9][0-9]* skipped$' <<<"$output"
grep -q '^replay: skipped$' <<<"$output"
grep -q NVIDIA "$bundle"/licenses/cuda.txt
