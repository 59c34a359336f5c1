package nvcc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/driver/steps/memo"
)

// Two parts of a module id follow from where a source is: the checksum of its path, with which the id starts,
// and the end of one that warpcc has chosen. Keys leave both out, and a result that is reused gets the present ones.

var idParts = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(_[0-9a-f]{8}_).*?(_[0-9a-f]{8}_[0-9]{7})?$`) })

// partsOf returns those of an id.
func partsOf(id []byte) (parts []string) {
	for i, part := range idParts().FindSubmatch(id) {
		if i > 0 && part != nil {
			parts = append(parts, string(part))
		}
	}
	return parts
}

// startOfID returns the first part for a path. It is held against each id that is reused.
func startOfID(path string) string { return fmt.Sprintf("_%08x_", crc32.ChecksumIEEE([]byte(path))) }

// placeOf is that of some files of the step's input, less the module id. Line tables name each by its full path.
func (t *translator) placeOf(files, seen []string) places.Place {
	here := t.PlaceOf(files, seen)
	if !abilitiesOf(t.Common.Plan).accents && slices.ContainsFunc(files, hasAccent) {
		here.Fixed = true
	}
	if !t.Has(lineTables) {
		return here
	}
	for _, file := range append(slices.Clip(files), lambdaHelpers) {
		if !filepath.IsAbs(file) {
			file = here.Dir + "/" + file
		}
		here.Debug = append(here.Debug, file)
	}
	return here
}

func hasAccent(name string) bool {
	return strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII })
}

// lambdaHelpers is the file in which the front end says that its own code for extended lambdas stands.
const lambdaHelpers = "nvcc_internal_extended_lambda_implementation"

// withID returns a key and a place with the module id: that which the step is given, or as much as is known of the one that it makes.
func (t *translator) withID(h *cache.Hasher, here places.Place) (*cache.Hasher, places.Place, error) {
	if t.Has(generateID) {
		here.IDs = []string{startOfID(t.Value(sourcePath))}
		return h, here, nil
	}
	id, err := os.ReadFile(t.Value(idFile))
	here.IDs = partsOf(id)
	return h.String("module id", string(places.WithoutIDs(id, here.IDs))), here, err
}

// record returns where a result belongs whose diagnostics name some files. texts are those of its outputs that may tell of the place.
func (t *translator) record(ctx context.Context, j *steps.Job, k messageKey, files []string, r steps.Record, texts ...string) (steps.Record, error) {
	h, here, err := t.withID(cache.NewHasher("front end"), t.placeOf(k.text.Files, k.text.Seen))
	r.Key = k.key(h, files)
	if !t.Has(generateID) || t.fixed {
		return t.Anywhere(r, here, action.Texts(texts...)), err
	}
	r.Start = func(e *memo.Entry) error { // whoever reuses the result chooses again
		e.Facts = slices.DeleteFunc(slices.Clone(e.Facts), func(f facts.Fact) bool { return slices.Contains(t.ofChosenID(), f) })
		return nil
	}
	return t.Anywhere(r, here, func(m *places.Move, e *memo.Entry) error {
		old, err := os.ReadFile(t.Value(idFile))
		id, errMove := m.Text(old)
		if err := cmp.Or(err, errMove); err != nil {
			return err
		} else if m.Renames() && !bytes.HasPrefix(id, []byte(here.IDs[0])) {
			return errors.New("its module id does not start with the checksum of its path")
		}
		if randomID().Match(id) {
			if id, err = t.module.chooseAgain(ctx, j, t, id); err != nil {
				return err
			}
			e.Facts = slices.Concat(e.Facts, t.ofChosenID())
		}
		*m = m.WithIDs(partsOf(old), partsOf(id))
		return cmp.Or(os.WriteFile(t.Value(idFile), id, 0o600), action.Texts(texts...)(m, e))
	}), err
}

// ofChosenID states that an id of warpcc's choosing holds only for these outputs in this folder.
func (t *translator) ofChosenID() facts.Set {
	return facts.Set{t.Common.World.Observe(facts.Call, facts.Outputs), t.Common.World.Observe(facts.Call, facts.Site)}
}
