package plan

import "slices"

// A FileRole is what a file is to a step.
type FileRole string

// The roles of files.
const (
	Stub        FileRole = "stub"        // cicc's, which the host source includes
	FatbinText  FileRole = "fatbin-text" // the fatbin as C, which the stub includes
	Placeholder FileRole = "placeholder" // that stands in for that text
	Fatbin      FileRole = "fatbin"
	Assembly    FileRole = "assembly"
	Object      FileRole = "object" // whose symbols show whether a linker sees a module id

	Text            FileRole = "text"             // the preprocessed source
	Headers         FileRole = "headers"          // the preprocessor's list of the files that it read
	CompiledHeaders FileRole = "compiled-headers" // the compile's own list, which must agree
	UsersHeaders    FileRole = "users-headers"    // the user's depfile, where it lacks the system's headers
	Rules           FileRole = "depfile"          // an output that the preprocessed text does not decide
)

// Files are those of a step by their roles.
type Files map[FileRole]string

// Name gives a file a role, unless there is no such file.
func (s *Step) Name(role FileRole, path string) {
	if s.Named == nil {
		s.Named = Files{}
	}
	if path != "" {
		s.Named[role] = path
	}
}

// A Purpose is why a step has a helper.
type Purpose string

// The purposes.
const (
	ForText       Purpose = "text"        // preprocesses, for the headers and for a key that outlasts comments
	ForDepfile    Purpose = "depfile"     // writes the user's depfile, if the object is reused
	ForHeaders    Purpose = "headers"     // lists what the compile reads, if the text may hide code
	ForSearchPath Purpose = "search-path" // prints where headers are looked for
	ForIncludes   Purpose = "includes"    // preprocesses the directives of a generated source, for a key that outlasts the search path
	FrontEnd      Purpose = "front-end"   // is cicc without code generation, for a source that differs only in its paths
	Ahead         Purpose = "ahead"       // is cicc beside cudafe++, with the module id of the last build
	Probe         Purpose = "probe"       // is cicc's front end, for the fingerprint
	Again         Purpose = "again"       // is cudafe++, if it was reused and the host step was not
	Fallback      Purpose = "fallback"    // is the compiler's own step, if the guard of a shortcut refuses
)

// A Helper is a run that belongs to a step.
type Helper struct {
	Purpose Purpose `json:"purpose"`
	*Step
}

// AddHelper adds one, unless that is nil. It may be a clone of s.
func (s *Step) AddHelper(purpose Purpose, helper *Step) {
	if helper != nil {
		helper.Named, helper.Listing, helper.Helpers = nil, nil, nil
		s.Helpers = append(s.Helpers, Helper{purpose, helper})
	}
}

// Helper returns the one with that purpose, or nil.
func (s *Step) Helper(purpose Purpose) *Step {
	if i := slices.IndexFunc(s.Helpers, func(h Helper) bool { return h.Purpose == purpose }); i >= 0 {
		return s.Helpers[i].Step
	}
	return nil
}
