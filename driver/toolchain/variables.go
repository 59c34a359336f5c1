package toolchain

// The environment that matters, by the start of each name. A name that ends in
// "=" is whole.
var (
	// Variables can change what any tool makes of its command line.
	Variables = []string{
		"CPATH=", "C_INCLUDE_PATH=", "CPLUS_INCLUDE_PATH=", "OBJC_INCLUDE_PATH=", "OBJCPLUS_INCLUDE_PATH=",
		"COMPILER_PATH=", "GCC_EXEC_PREFIX=", "GCC_COMPARE_DEBUG=", "GCC_EXTRA_DIAGNOSTIC_OUTPUT=",
		"LANG=", "LANGUAGE=", "LC_ALL=", "LC_CTYPE=", "LC_MESSAGES=", "LD_PRELOAD=", "POSIXLY_CORRECT=",
		"EDG_", "LIBNVVM_", "NVVM_IR_", "NV_NVVM_", "NVVMCCWIZ=", "CUDA_DEVCODE_", "OFFLOAD_BUNDLER_", "COMPRESSED_BUNDLE_",
		"GCC_ROOT=", "G++_ROOT=", "BINUTILS_ROOT=", // they move gcc's own headers and programs
		"LLVM_OVERRIDE_PRODUCER=", "LLD_VERSION=", // they are written into bitcode and into AMD code objects
	}
	// SideFileVariables make a host compiler write a file or a report.
	SideFileVariables = []string{"DEPENDENCIES_OUTPUT=", "SUNPRO_DEPENDENCIES=", "CC_PRINT_", "CC_LOG_DIAGNOSTICS"}
)
