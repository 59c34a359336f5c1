package flags

import "slices"

// Phase is how far a call goes.
type Phase uint8

// The phases.
const (
	Probe      Phase = iota // a question, such as --version, -v or --dryrun, or a call with no input
	Preprocess              // -E, -M, -MM, -cuda, -fsyntax-only
	Compile                 // -c, -dc, -dw
	PTX                     // nvcc's -ptx
	Cubin                   // -cubin, or clang's -c --cuda-device-only -o FILE
	Fatbin                  // -fatbin
	DeviceLink              // -dlink, also to a cubin or a fatbin
	Library                 // -lib, --emit-static-lib
	Link                    // the default
	Other                   // -run, -optix-ir, -ltoir, -S, -emit-llvm, a precompiled header and the like
)

func (p Phase) String() string {
	return [...]string{
		Probe: "probe", Preprocess: "preprocess", Compile: "compile", PTX: "ptx", Cubin: "cubin", Fatbin: "fatbin",
		DeviceLink: "device-link", Library: "library", Link: "link", Other: "other",
	}[p]
}

// selector chooses a phase when the call has any of its names, and with as well unless that is "".
type selector struct {
	names []string
	with  string
	phase Phase
}

// Goal returns the phase that the call would have without an option such as -v or --dryrun.
func (inv *Invocation) Goal() Phase {
	if len(inv.Inputs) == 0 {
		return Probe
	}
	phase := Link
	for _, s := range grammars[inv.Style].selectors {
		if (s.with == "" || inv.Has(s.with)) && inv.hasAny(s.names...) {
			phase = s.phase
			break
		}
	}
	isUnusual := func(in Input) bool { return in.Language == grammars[inv.Style].unusual }
	if phase != Preprocess && slices.ContainsFunc(inv.Inputs, isUnusual) {
		return Other
	}
	return phase
}
