// Package preprocessed reads what a preprocessor or cudafe++ wrote: its line markers, its pragmas, and what identifies it.
package preprocessed

import "github.com/warpcc/warpcc/cache"

// An ID identifies preprocessed text by what a compiler can make of it. [Text] has that of a text which
// the compiler reads itself, and package headers makes one for a compiler that reads the sources again.
type ID struct {
	// Code covers all that can reach a result without messages.
	Code cache.Digest
	// Detail covers what Code leaves out, and a message may show: line numbers, or macros that are not used.
	Detail cache.Digest
	// Obstacle names the construct or option, if any, for which Code does not stand for the result.
	Obstacle string
}
