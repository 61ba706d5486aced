#!/usr/bin/env bash
# What a kerf_model_test runs; model_test.bzl fills in the values.
set -euo pipefail
tool='%{tool}'
model='%{model}'
flags=('%{flags}')
weights=('%{weights}')
places=('%{places}')

# Kerf follows no link out of a model's folder, and runfiles are links. So if a
# weight file really lies elsewhere, as when only one of the two is generated,
# they are brought together.
home=$(dirname "$(readlink -f "$model")")
together=true
for i in "${!weights[@]}"; do
  [[ $(readlink -e "$(dirname "$model")/${places[i]}") == "$home"/* ]] || together=false
done
if ! $together; then
  folder=$(mktemp -d -p "$TEST_TMPDIR")
  trap 'rm -rf "$folder"' EXIT
  ln -s "$PWD/$model" "$folder"
  model=$folder/${model##*/}
  for i in "${!weights[@]}"; do
    mkdir -p "$(dirname "$folder/${places[i]}")"
    cp --reflink=auto "${weights[i]}" "$folder/${places[i]}"
  done
fi
"$tool" "$model" "${flags[@]}" "$@"
