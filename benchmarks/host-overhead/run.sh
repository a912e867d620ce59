#!/usr/bin/env bash
# run.sh TRITONC: builds main.cpp for an H100 and runs it. It needs a CUDA toolkit's cuda.h.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
support=$here/../../examples/support
cuda=${CUDA_HOME:-/usr/local/cuda}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$1" "$here/functions.tri" --target=sm_90 --tune=never --out-path "$work/functions"
c++ -std=c++17 -O2 -I"$work" -I"$support" -I"$cuda/include" "$here/main.cpp" "$support"/*.cpp \
  -L"$cuda/lib64/stubs" -lcuda -ldl -pthread -o "$work/overhead"
"$work/overhead"
