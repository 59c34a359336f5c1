package headers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
)

// refuseEmbeds refuses an #embed that is live. Compilers list its file as read.
func (r *replay) refuseEmbeds() error {
	for _, file := range r.files {
		for _, operand := range file.embeds {
			inc, literal := headerName(operand)
			embedded := func(path string) bool { return strings.HasSuffix("/"+path, "/"+baseName(inc.name)) }
			if !literal {
				entered, err := r.entered()
				if err != nil {
					return err
				}
				embedded = func(path string) bool { return !entered[r.world.Stat(path).ID] }
			}
			if slices.ContainsFunc(r.Read, func(path string) bool { return path != r.Source && embedded(path) }) {
				return fmt.Errorf("%s uses #embed", file.path)
			}
		}
	}
	return nil
}

// entered returns the files whose text was preprocessed, by the line markers.
func (r *replay) entered() (map[facts.FileID]bool, error) {
	files := map[facts.FileID]bool{}
	return files, r.inPieces(r.Text, func(lines []byte) error {
		for _, m := range preprocessed.Markers(lines) {
			if m.Line == 1 {
				files[r.world.Stat(string(m.Name)).ID] = true
			}
		}
		return nil
	})
}

func baseName(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }
