package warm

import (
	"encoding/binary"
	"os"
	"slices"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
)

const (
	// recentEdits is how many edits the prefix must have survived.
	recentEdits = 4
	// When more than crowd files change within crowdTime, a common header or the
	// branch has changed, and nobody is editing those files.
	crowd     = 8
	crowdTime = time.Minute
)

// A note is what is remembered of a step's last text, which boundaries divide into pieces.
type note struct {
	Pieces []uint64 // their hashes; a collision costs a poor choice of prefix, and no more
	Spared []int    // how many leading pieces each recent edit left alone
}

// prefix notes the step's text, and returns the length of the prefix that its recent
// edits left alone. If that is 0, cause says why.
func (h home) prefix(s step, text []byte, boundaries []int) (_ int, cause string) {
	var now, last note
	start := 0
	for _, end := range append(slices.Clip(boundaries), len(text)) {
		sum := cache.Sum(text[start:end])
		now.Pieces, start = append(now.Pieces, binary.LittleEndian.Uint64(sum[:])), end
	}
	name := notes + s.ID.String()
	if h.load(name, &last) > Idle {
		last.Spared = nil
	}
	length := func(pieces int) int {
		if pieces = min(pieces, len(boundaries)); pieces == 0 || boundaries[pieces-1] < len(text)/2 {
			return 0
		}
		return boundaries[pieces-1]
	}
	now.Spared = last.Spared
	same := 0
	for same < min(len(now.Pieces), len(last.Pieces)) && now.Pieces[same] == last.Pieces[same] {
		same++
	}
	if same < len(now.Pieces) && length(same) > 0 {
		now.Spared = append(now.Spared[max(0, len(now.Spared)-recentEdits+1):], same)
	}
	switch {
	case same < len(now.Pieces) && h.save(name, now) != nil:
		return 0, "its note cannot be written"
	case last.Pieces == nil, same == len(now.Pieces) && len(now.Spared) == 0:
		return 0, "no edit of it has been seen yet"
	case length(same) == 0 || len(now.Spared) == 0:
		return 0, "the edit is in the first half of the preprocessed text"
	}
	return length(slices.Min(now.Spared)), ""
}

// crowded notes that source has changed, and reports whether many files just have.
func (h home) crowded(source string) bool {
	_ = os.WriteFile(h.Path(changed+cache.Sum([]byte(source)).String()), nil, 0o600)
	return h.expire(changed, crowdTime) > crowd
}

// afterHeaders returns the places in preprocessed text at which an included file
// has ended. A prefix that ends there survives any edit of the text that follows.
func afterHeaders(text []byte) (boundaries []int) {
	for at, m := range preprocessed.Markers(text) {
		if m.Returns() {
			boundaries = append(boundaries, at)
		}
	}
	return boundaries
}
