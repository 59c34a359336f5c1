// Package toolchain finds the installed toolkits and compilers: CUDA, ROCm, clang and the host compiler.
package toolchain
