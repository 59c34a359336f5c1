#!/bin/bash
# Builds programs through warpcc and checks what they print on this machine's GPU.
# Usage: on-gpu.sh WARPCC NVCC SM, as in: on-gpu.sh .build/warpcc nvcc 90
set -eu
warpcc=$(realpath "$1") nvcc=$(command -v "$2") sm=$3
testdata=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$testdata"/corpus/*.cu "$testdata"/projects/separable "$work"
cd "$work"
export WARPCC_DIR=$work/cache WARPCC_LOG=$work/log WARPCC_VERIFY=1
arch="-gencode arch=compute_$sm,code=sm_$sm"

# expect LABEL PROGRAM OUTPUT
expect() {
	local got
	got=$("$2")
	echo "$1: $got"
	test "$got" = "$3" || { echo "expected $3"; exit 1; }
}

# step NAME LABEL SUM FLAGS... builds one corpus file, and shows what was reused.
step() {
	local name=$1 label=$2 sum=$3
	shift 3
	: >"$name.log"
	WARPCC_LOG=$work/$name.log "$warpcc" "$nvcc" -O3 -MD $arch "$@" -c "$name.cu"
	"$nvcc" $arch "$name.o" -o "$name"
	expect "$name, $label ($(awk 'NR == 1 { printf $3 } / (reused|fingerprint) / { printf ", " $1 }' "$name.log"))" "./$name" "sum $sum"
}

# corpus NAME SUM SUM_AFTER_KERNEL_EDIT
corpus() {
	local more="-gencode arch=compute_80,code=sm_80"
	step "$1" cold "$2"
	rm "$1.o"
	step "$1" "from the cache" "$2"
	step "$1" "one more architecture" "$2" $more
	sed -i 's|\* 1 /\*HOST-EDIT|* 0 + 5 /*HOST-EDIT|' "$1.cu"
	step "$1" "host edit" 5 $more
	sed -i "s|\* 0 + 5 /\*HOST-EDIT|* 1 /*HOST-EDIT|; s|\* 1 /\*KERNEL-EDIT|* 2 /*KERNEL-EDIT|" "$1.cu"
	step "$1" "kernel edit" "$3" $more
}

corpus plain 2096128 4192256 &
corpus thrust 2147450880 4294901760 &
corpus tiles 50331648 201326592 &
for _ in 1 2 3; do wait -n; done

cd separable
for flags in "$arch" "-arch=sm_$sm -dlto"; do
	for state in cold warm; do
		make -s clean app NVCC="$warpcc $nvcc" ARCH="$flags"
		expect "separable, $flags, $state" ./app "42 7 3"
	done
done
for state in cold warm; do
	"$warpcc" "$nvcc" $arch -rdc=true nested.cu -o nested
	expect "dynamic parallelism, $state" ./nested 128
done
"$warpcc" stats
