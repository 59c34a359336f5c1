package device

import (
	"bytes"
	"slices"
)

// cicc obeys __forceinline__ even without optimization, and on some code that makes a probe as slow as a full run.
// So a probe reads an input with another attribute in its place, which does nothing but show in the device text.

// standIn is that attribute. An input that has the word of its own gets no fingerprint.
const standIn = "no_check_memory_usage"

// ForProbe returns an input with the stand-in wherever it had __forceinline__.
func ForProbe(input []byte) []byte {
	return bytes.ReplaceAll(input, []byte("__inline__ __attribute__((always_inline))"), []byte("__inline__ __attribute__(("+standIn+"))"))
}

// cutInlining takes the attribute and its stand-in out of a declaration, which may have both.
func cutInlining(declaration []byte) (rest []byte, forced bool) {
	rest = declaration
	for _, name := range [...]string{"always_inline", standIn} {
		if before, after, found := bytes.Cut(rest, []byte("__attribute__((__"+name+"__))")); found {
			rest, forced = slices.Concat(before, after), true
		}
	}
	return rest, forced
}
