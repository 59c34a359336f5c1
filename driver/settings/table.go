package settings

import "strings"

// A setting ties a TOML key to the field that holds its value.
type setting struct {
	key   string
	value value
}

const (
	toolsTable      = "tools"
	hostCompilerKey = "host_compiler"
)

// table lists the settings, in the order in which they are shown.
func (s *Settings) table() []setting {
	return []setting{
		{"dir", text{&s.Dir, asPath}},
		{"max_size", size{&s.MaxSize}},
		{"jobs", count{&s.Jobs}},
		{"warm", size{&s.Warm}},
		{"compiler", text{&s.Compiler, asProgram}},
		{hostCompilerKey, text{&s.HostCompiler, asProgram}},
		{"backend", text{&s.Backend, asBackend}},
		{"archs", spec{&s.Archs}},
		{"features", list{&s.Features, ",", asWritten}},
		{"toolchain", text{&s.Toolchain, asPath}},
		{"base_dir", list{&s.BaseDir, ":", asRoot}},
		{"fixed_names", toggle{&s.FixedNames}},
		{"remote", address{&s.Remote, "grpc grpcs http https s3 redis rediss file"}},
		{"remote_readonly", toggle{&s.RemoteReadOnly}},
		{"remote_instance", text{&s.RemoteInstance, asWritten}},
		{"executor", address{&s.Executor, "grpc grpcs"}},
		{"executor_platform", list{&s.ExecutorPlatform, ",", asProperty}},
		{"prefix", list{&s.Prefix, " ", asWritten}},
		{"verify", toggle{&s.Verify}},
		{"disable", toggle{&s.Disable}},
		{"readonly", toggle{&s.ReadOnly}},
		{"recache", toggle{&s.Recache}},
		{"fingerprint", toggle{&s.Fingerprint}},
		{"cache_host", toggle{&s.CacheHost}},
		{"log", text{&s.Log, asLog}},
		{"cuda_path", text{&s.CUDAPath, asPath}},
		{"cuda_driver_path", text{&s.CUDADriverPath, asPath}},
		{"rocm_path", text{&s.ROCmPath, asPath}},
		{"dynamic_linker", text{&s.DynamicLinker, asPath}},
		{"amd_includes", list{&s.AMDIncludes, ":", asFlagOrPath}},
		{"amd_libraries", list{&s.AMDLibraries, ":", asFlagOrPath}},
		{"cflags", list{&s.CFlags, ":", asWritten}},
		{"ldflags", list{&s.LDFlags, ":", asWritten}},
		{"nvcc_cflags", list{&s.NVCCCFlags, ":", asWritten}},
		{"nvcc_ldflags", list{&s.NVCCLDFlags, ":", asWritten}},
		{"tools.linker", text{&s.Linker, asProgram}},
		{"tools.linker_wrapper", text{&s.LinkerWrapper, asProgram}},
		{"tools.bundler", text{&s.Bundler, asProgram}},
		{"tools.packager", text{&s.Packager, asProgram}},
	}
}

// variable returns the name of a key's environment variable.
func variable(key string) string {
	return "WARPCC_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}
