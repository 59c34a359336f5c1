#!/usr/bin/env bash
# Builds a copy of the sample project in several ways, with a cache of its own, and prints the times.
#
#   demo.sh WARPCC NVCC
set -euo pipefail

warpcc=$(realpath "$1")
nvcc=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$(dirname "$0")/sample" "$work"
cd "$work/sample"
export WARPCC_DIR=$work/cache
unset MAKEFLAGS MAKELEVEL

# build TITLE NVCC... times the compiles; the host link is the same for all.
build() {
	local TIMEFORMAT
	TIMEFORMAT="$(printf '  %-44s' "$1") %3R s"
	shift
	{ time make --silent --jobs="$(nproc)" NVCC="${*@Q}" objects; } 2>&1
}

echo "Compiling the four files of the sample project for sm_80 and sm_90 with $nvcc"
build "nvcc alone" "$nvcc"
make --silent clean
build "warpcc, empty cache" "$warpcc" "$nvcc"
make --silent clean
build "warpcc, after make clean" "$warpcc" "$nvcc"
sed -i 's|1 /\*HOST-EDIT|2 /*HOST-EDIT|' src/matrix.cu
build "warpcc, after a host edit in matrix.cu" "$warpcc" "$nvcc"
sed -i 's|1 /\*KERNEL-EDIT|2 /*KERNEL-EDIT|' src/reduce.cu
build "warpcc, after a kernel edit in reduce.cu" "$warpcc" "$nvcc"
make --silent NVCC="${warpcc@Q} ${nvcc@Q}"
echo
"$warpcc" stats
