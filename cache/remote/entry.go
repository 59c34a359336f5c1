package remote

import (
	"bytes"
	"errors"
	"fmt"

	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/warpcc/warpcc/cache"
)

// An entry is a record as a store holds it. Small blobs travel inside it, so
// that most lookups are one round trip.
type entry struct {
	bundle []byte   // a marshalled bundle
	large  []digest // the packed form of each blob that the bundle lacks, in order
}

// result dresses e as an ActionResult. Naming the large blobs as outputs lets a
// server keep them for as long as it keeps the entry.
func (e entry) result() *repb.ActionResult {
	result := &repb.ActionResult{StdoutRaw: e.bundle}
	for i, d := range e.large {
		result.OutputFiles = append(result.OutputFiles, &repb.OutputFile{Path: fmt.Sprintf("%08d", i), Digest: d.proto()})
	}
	return result
}

func entryOf(result *repb.ActionResult) (entry, error) {
	e := entry{bundle: result.GetStdoutRaw()}
	for _, file := range result.GetOutputFiles() {
		d, err := parseDigest(file.GetDigest(), maxBlob)
		if err != nil {
			return entry{}, lapse{err}
		}
		e.large = append(e.large, d)
	}
	return e, nil
}

// A bundle is a marshalled record and, for each of its blobs, the packed
// content, or nothing when the blob is stored apart.
type bundle struct {
	record []byte
	packed [][]byte
}

// marshal begins with the key, which exposes a server that answers one question with another's entry.
func (b bundle) marshal(key cache.Key) []byte {
	data := protowire.AppendBytes(key[:], b.record)
	for _, packed := range b.packed {
		data = protowire.AppendBytes(data, packed)
	}
	return data
}

// A part is one blob of a fetched record, with the place of its packed content.
type part struct {
	blob   cache.Digest
	inline []byte
	apart  digest // when inline is empty
}

// size is that of the packed content.
func (p part) size() int64 { return int64(len(p.inline)) + p.apart.size }

// unpack checks that e answers key, and returns its record and where its blobs are.
func (e entry) unpack(key cache.Key) (r cache.Record, parts []part, err error) {
	data, ok := bytes.CutPrefix(e.bundle, key[:])
	if !ok {
		return r, nil, errors.New("it belongs to another key")
	}
	next := func() []byte {
		field, n := protowire.ConsumeBytes(data)
		ok = ok && n >= 0
		data = data[max(n, 0):]
		return field
	}
	if err := r.UnmarshalBinary(next()); err != nil {
		return r, nil, err
	}
	large := e.large
	for _, blob := range r.Blobs {
		p := part{blob: blob, inline: next()}
		if len(p.inline) == 0 {
			if len(large) == 0 {
				return r, nil, errors.New("it lacks a blob")
			}
			p.apart, large = large[0], large[1:]
		}
		parts = append(parts, p)
	}
	if !ok || len(data) > 0 || len(large) > 0 {
		return r, nil, errors.New("its length is wrong")
	}
	return r, parts, nil
}
