package roots

import (
	"path/filepath"

	"github.com/warpcc/warpcc/driver/runner/process"
)

// WorkingDirectory is what tools in a sandbox are told that theirs is called, as Bazel tells them itself.
const WorkingDirectory = "/proc/self/cwd"

// InSandbox reports whether a call is an action of Bazel. Those run in a folder execroot/WORKSPACE, which is gone afterwards.
func InSandbox(env process.Env) bool {
	return filepath.Base(filepath.Dir(env.PhysicalDir)) == "execroot"
}

// Sandbox returns the root that keeps the working directory out of all outputs.
func Sandbox(env process.Env) *Roots {
	return &Roots{env: env, given: true, list: []root{{path: env.Dir, alias: WorkingDirectory}, {path: env.PhysicalDir, alias: WorkingDirectory}}}
}
