#!/bin/sh
# Compiles the library for each processor into a folder. The results are committed, so that "go build" needs no C compiler.
set -eu
for target in amd64:x86_64 386:i686 arm64:aarch64; do
	library=$1/${target%:*}.so
	clang-19 --target="${target#*:}-linux-gnu" -std=c23 -Os -Wall -Wextra -Werror -ffreestanding -fno-stack-protector -fno-asynchronous-unwind-tables \
		-fPIC -shared -nostdlib -fuse-ld=lld -Wl,--no-undefined,--build-id=none,-z,norelro,--no-rosegment -o "$library" "$(dirname "$0")/catch.c"
	llvm-strip-19 --strip-sections "$library"
	chmod 644 "$library"
done
