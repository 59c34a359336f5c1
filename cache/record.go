package cache

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
)

// A Record is the answer stored under a [Key].
type Record struct {
	Blobs []Digest // the content that the answer needs
	Data  []byte   // opaque to the cache
}

const (
	recordMagic  = "wcr" + formatVersion
	recordHeader = len(recordMagic) + 4 // the magic and the count of blobs
	digestSize   = len(Digest{})
)

// MarshalBinary encodes the record with a checksum.
func (r Record) MarshalBinary() ([]byte, error) {
	size := recordHeader + len(r.Blobs)*digestSize + len(r.Data) + checksumSize
	if size > maxRecordSize {
		return nil, fmt.Errorf("a record of %d bytes is %w: the limit is %d", size, errTooLarge, maxRecordSize)
	}
	b := append(make([]byte, 0, size), recordMagic...)
	b = binary.LittleEndian.AppendUint32(b, uint32(len(r.Blobs)))
	for _, d := range r.Blobs {
		b = append(b, d[:]...)
	}
	return seal(append(b, r.Data...)), nil
}

// UnmarshalBinary decodes what MarshalBinary wrote, and refuses anything else.
func (r *Record) UnmarshalBinary(data []byte) error {
	decoded, err := decodeRecord(data)
	if err != nil {
		return err
	}
	*r = Record{Blobs: decoded.Blobs, Data: bytes.Clone(decoded.Data)}
	return nil
}

func oversizedRecord() error {
	return fmt.Errorf("%w: a record is at most %d bytes", errDamaged, maxRecordSize)
}

// decodeRecord returns a record that shares memory with sealed.
func decodeRecord(sealed []byte) (Record, error) {
	if len(sealed) > maxRecordSize {
		return Record{}, oversizedRecord()
	}
	b, ok := unseal(sealed)
	if !ok || len(b) < recordHeader || string(b[:len(recordMagic)]) != recordMagic {
		return Record{}, fmt.Errorf("%w: not a whole record of format %s", errDamaged, formatVersion)
	}
	count, b := int64(binary.LittleEndian.Uint32(b[len(recordMagic):])), b[recordHeader:]
	if count > int64(len(b)/digestSize) {
		return Record{}, fmt.Errorf("%w: the record is too short for its %d blobs", errDamaged, count)
	}
	var r Record
	for range count {
		r.Blobs, b = append(r.Blobs, Digest(b)), b[digestSize:]
	}
	if len(b) > 0 {
		r.Data = b
	}
	return r, nil
}

// Get returns the record under key. Any error is a miss. The record's blobs may
// have been evicted since.
func (c *Cache) Get(key Key) (Record, error) {
	f, err := c.use(entry{key, recordKind})
	if err != nil {
		return Record{}, err
	}
	defer f.close()
	r, err := readRecord(f, key)
	return r, c.dropIfDamaged(f, err)
}

// Put stores a record under key, in place of any earlier one.
func (c *Cache) Put(key Key, r Record) error {
	encoded, err := r.MarshalBinary()
	if err != nil {
		return err
	}
	return c.store(entry{key, recordKind}, func(w io.Writer) error {
		// The key goes first, so that a file under the wrong name answers nothing.
		_, err := w.Write(append(key[:], encoded...))
		return err
	})
}

func readRecord(f file, key Key) (Record, error) {
	if f.stat.Size > int64(len(key)+maxRecordSize) {
		return Record{}, oversizedRecord()
	}
	data, err := f.readAll()
	if err != nil {
		return Record{}, err
	}
	encoded, ok := bytes.CutPrefix(data, key[:])
	if !ok {
		return Record{}, fmt.Errorf("%w: the record is not that of its key", errDamaged)
	}
	return decodeRecord(encoded)
}
