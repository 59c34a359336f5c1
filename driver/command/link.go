package command

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/flags"
	"github.com/warpcc/warpcc/linkwrap"
)

// DeviceRuntime is in every device link, and by itself calls for none.
const DeviceRuntime = "libcudadevrt.a"

// toolkitLibraries hold no code of the user's.
var toolkitLibraries = []string{"cuda", "cudart", "cudart_static", "cudadevrt"}

// LinkInputs inspects the objects and archives of a link, also those that only the linker is told of
// and those that -L and -l lead to.
func (c Command) LinkInputs() (named, found []linkwrap.Input) {
	for _, input := range c.Inv.Inputs {
		if !input.Language.IsSource() && input.Language != flags.SharedLibrary && filepath.Base(input.Path) != DeviceRuntime {
			named = append(named, linkwrap.Inspect(input.Path))
		}
	}
	names, dirs, static := c.Values("l", "library"), c.Values("L", "library-path"), c.Inv.Has("static")
	for _, word := range c.Values("Wl,", "Xlinker") {
		switch extension := filepath.Ext(word); {
		case strings.HasPrefix(word, "-l"):
			names = append(names, word[len("-l"):])
		case strings.HasPrefix(word, "-L"):
			dirs = append(dirs, word[len("-L"):])
		case (extension == ".a" || extension == ".o") && filepath.Base(word) != DeviceRuntime:
			found = append(found, linkwrap.Inspect(word))
		}
	}
	for _, name := range names {
		if slices.Contains(toolkitLibraries, name) {
			continue
		}
		for _, place := range linkwrap.Places(c.Env, name, dirs) {
			if _, err := os.Stat(place.Shared); err == nil && !static {
				break
			}
			if in := linkwrap.Inspect(place.Archive); in.Archive {
				found = append(found, in)
				break
			}
		}
	}
	return named, found
}

func (c Command) compilesRDC() bool {
	return c.ConcernsGPU() && c.Inv.Has("fgpu-rdc") && !c.Inv.Has("offload-new-driver") // whose link does it all
}

// NeedsDeviceLink reports whether a host link has CUDA code that is not yet device-linked.
func (c Command) NeedsDeviceLink() bool {
	if c.Inv == nil || c.Inv.Has("hip-link") || slices.ContainsFunc(c.Inv.Inputs, func(in flags.Input) bool { return in.Language == flags.HIP }) {
		return false
	}
	return c.compilesRDC() || len(linkwrap.Unlinked(slices.Concat(c.LinkInputs()))) > 0
}

// SurelyNeedsDeviceLink is NeedsDeviceLink less the archives, of which the linker
// may take no member that has device code.
func (c Command) SurelyNeedsDeviceLink() bool {
	loose := func(in linkwrap.Input) bool { return !in.Archive }
	return c.compilesRDC() || slices.ContainsFunc(linkwrap.Unlinked(slices.Concat(c.LinkInputs())), loose)
}

// MayLinkAsItIs reports whether a program's link is worth trying without a device link.
// A shared library would link either way, and fail only when it is loaded.
func (c Command) MayLinkAsItIs() bool {
	return c.Own == CompleteLink && !c.Inv.Has("shared") && !c.ConcernsGPU() && !c.SurelyNeedsDeviceLink()
}
