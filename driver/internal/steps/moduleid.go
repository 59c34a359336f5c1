package steps

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/plan"
)

const (
	generateID = "--gen_module_id_file"
	stubFile   = "--stub_file_name"
	idFile     = "--module_id_file_name"
)

// randomID matches the module id of a file with no external definition, which
// ends in a hash of the file's date and in the front end's process id.
var randomID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.*)_[0-9a-f]{8}_[0-9]+$`) })

// runFrontEnd runs cudafe++ or cicc. If that makes up a random module id, it
// runs again with one that is the same only for this text and this output:
// two objects with one id do not device-link.
func (j *job) runFrontEnd(ctx context.Context, s *plan.Step) error {
	if s.Kind == plan.Cicc && s.Has(generateID) && !s.Has(stubFile) {
		// Under -ptx there is no stub, and cicc writes the id only along with one.
		s = s.Clone()
		s.Args = append([]string{stubFile, private(s.Outputs[0], ".stub.c"), "--gen_c_file_name", private(s.Outputs[0], ".c")}, s.Args...)
	}
	if err := j.runTool(ctx, s); err != nil || !s.Has(generateID) {
		return err
	}
	path := s.Value(idFile)
	id, err := os.ReadFile(path)
	match := randomID().FindSubmatch(id)
	if err != nil || match == nil {
		return err
	}
	outputs := j.World.Observe(facts.Call, facts.Outputs)
	j.entry.Facts = append(j.entry.Facts, outputs)
	// Names are not enough: one source can be compiled to one output with other macros,
	// and under base folders the files of two projects can have the same names.
	text, err := j.pending[s.Inputs[0]].digest()
	if err != nil {
		return err
	}
	key := cache.NewHasher("module id").String("outputs", outputs.Value).String("file", path).
		String("directory", j.World.Observe(facts.Call, facts.Directory).Value).Digest("text", text).Key()
	id = fmt.Appendf(slices.Clip(match[1]), "_%x_%d", key[:4], 1e6+binary.LittleEndian.Uint32(key[4:])%3e6)
	if err := os.WriteFile(path, id, 0o600); err != nil {
		return err
	}
	again := s.Clone()
	again.Drop(generateID)
	return j.runTool(ctx, again)
}
