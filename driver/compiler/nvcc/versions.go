package nvcc

import (
	"slices"

	"github.com/warpcc/warpcc/driver/plan"
)

// abilities are what a release of the toolkit has been shown to allow.
type abilities struct {
	version string
	// fingerprint: it passes TestFingerprintFollowsTheOutput.
	fingerprint bool
	// linesFree: it passes TestMovedLinesChangeOnlyMarkers.
	linesFree bool
	// warm: it passes the long tests of package warm.
	warm bool
	// accents: cudafe++ keeps those of a path in its line markers. From 13.1 on it writes é as 303251.
	accents bool
}

// versions has a row for each release with a dry run in testdata/dryruns. What a
// release does differently, such as which tool makes the module id, is read from its dry run.
var versions = []abilities{
	{version: "11.8"},
	{version: "12.0", linesFree: true, accents: true},
	{version: "12.1", linesFree: true, accents: true},
	{version: "12.4", fingerprint: true, linesFree: true, accents: true},
	{version: "12.6", fingerprint: true, linesFree: true, accents: true},
	{version: "12.8", fingerprint: true, linesFree: true, warm: true, accents: true},
	{version: "12.9", fingerprint: true, linesFree: true, accents: true},
	{version: "13.0", fingerprint: true, linesFree: true, warm: true, accents: true},
	{version: "13.1", fingerprint: true, linesFree: true},
	{version: "13.2", fingerprint: true, linesFree: true},
	{version: "13.3"}, // untried beyond its dry run
}

// abilitiesOf allows a release that is not in the table nothing.
func abilitiesOf(p *plan.Plan) abilities {
	if i := slices.IndexFunc(versions, func(a abilities) bool { return a.version == p.Version }); i >= 0 {
		return versions[i]
	}
	return abilities{}
}
