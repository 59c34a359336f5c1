package features

import (
	"slices"

	"github.com/warpcc/warpcc/flags/features/internal/engine"
)

// toolchains is the built-in toolchains, as a toolchain file has changed them.
type toolchains struct {
	byBackend map[string]*engine.Toolchain
	tools     Tools
}

func (t *toolchains) names() []string {
	return slices.Concat(t.byBackend[NVCC].Names(), t.byBackend[Clang].Names())
}

func load(string) (*toolchains, error) {
	return &toolchains{byBackend: map[string]*engine.Toolchain{NVCC: nvccToolchain(), Clang: clangToolchain()}}, nil
}
