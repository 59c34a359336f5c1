package driver

import (
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/internal/compile"
	"github.com/warpcc/warpcc/driver/internal/reason"
	"github.com/warpcc/warpcc/driver/internal/report"
	"github.com/warpcc/warpcc/driver/internal/resolve"
	"github.com/warpcc/warpcc/driver/internal/roots"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
	"github.com/warpcc/warpcc/flags/features"
)

// StyleOfProgram reports whether a program is a GPU compiler by its name, which
// may start with a target and end in a version, and which grammar it takes.
func StyleOfProgram(path string) (flags.Style, bool) { return resolve.StyleOfProgram(path) }

// QuotePattern returns a pattern of base_dir that fits a path.
func QuotePattern(path string) string { return roots.QuotePattern(path) }

// Hints returns the settings that say where the toolchains are.
func Hints(s *settings.Settings) toolchain.Hints { return resolve.Hints(s) }

// Backend returns the real compiler that takes a call with no sign of either style.
func Backend(s *settings.Settings) (string, error) { return resolve.Backend(s) }

// FeatureInputs gathers what features know of the machine and the settings.
func FeatureInputs(s *settings.Settings) features.Inputs { return resolve.FeatureInputs(s) }

// Companion returns a client for the servers that the settings name.
func Companion(s *settings.Settings) *wire.Client { return compile.Companion(s) }

// Mend says what a user can do about a reason for passing through.
func Mend(name string) string { return reason.Remedy(name) }

// Explain says, for people, how the last build of an output got its result and
// why it was no hit. With no output named, it is about the last call.
func Explain(store *cache.Cache, output string) (string, error) { return report.Explain(store, output) }

// Trace returns the calls that began after since in Chrome's trace format, and
// for people a summary of the slowest. With a zero since it takes the last build.
func Trace(store *cache.Cache, since time.Time) (trace []byte, summary string, err error) {
	return report.Trace(store, since)
}
