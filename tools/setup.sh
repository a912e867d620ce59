# Sourced by tools/demo and tools/test. Installs what is missing on Debian 12 or later, then
# configures build/. Python packages go into build/venv, and NVIDIA's tools into build/cuda.
# shellcheck shell=bash

cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PATH="$PWD/build/venv/bin:$PATH"
export CCACHE_SLOPPINESS=pch_defines,time_macros

install_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  # An unrelated source that is out of reach should not stop the install.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

pip_install() {
  [[ -x build/venv/bin/pip ]] || python3 -m venv --system-site-packages build/venv
  build/venv/bin/pip install --quiet --disable-pip-version-check "$@"
}

has_cuda_toolkit() {
  local root
  for root in build/cuda "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda; do
    [[ -x $root/bin/ptxas && -x $root/bin/fatbinary ]] && return 0
  done
  command -v ptxas fatbinary >/dev/null
}

set_up() {
  install_packages \
    ca-certificates catch2 ccache clang-22 cmake g++ libcli11-dev libfmt-dev liblld-22-dev \
    libmlir-22-dev libutf8proc-dev libzstd-dev lld-22 llvm-22-dev llvm-22-tools make mlir-22-tools \
    ninja-build nlohmann-json3-dev python3 python3-venv rocm-device-libs zlib1g-dev "$@"
  if ! has_cuda_toolkit; then
    echo "There is no CUDA toolkit: installing NVIDIA's assembler from PyPI into build/cuda"
    pip_install --no-deps --upgrade --target build/nvidia \
      'nvidia-cuda-nvcc==13.0.*' 'nvidia-cuda-runtime==13.0.*' 'nvidia-nvvm==13.0.*'
    ln -sfn nvidia/nvidia/cu13 build/cuda
  fi
  cmake --preset release --log-level=WARNING >/dev/null
}

# The PyTorch bridge is tested in a Python of its own, which sees Debian's PyTorch: PyPI's brings
# gigabytes of CUDA with it.
set_up_bridge() {
  install_packages python3-torch
  [[ -x build/bridge/bin/pip ]] || /usr/bin/python3 -m venv --system-site-packages build/bridge
  build/bridge/bin/pip install --quiet --disable-pip-version-check --no-deps 'triton==3.6.*'
  build/bridge/bin/pip install --quiet --disable-pip-version-check 'apache-tvm-ffi==0.1.*'
}
