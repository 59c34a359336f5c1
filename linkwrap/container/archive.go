package container

import (
	"bytes"
	"io"
	"strconv"
	"strings"
)

// Members visits the members of a GNU archive of that size, up to any damage.
// The symbol index is a member with no name.
func Members(r io.ReaderAt, size int64, visit func(name string, content *io.SectionReader)) error {
	const magic, headerSize = ArchiveMagic, 60
	header := make([]byte, headerSize)
	if n, _ := r.ReadAt(header[:len(magic)], 0); string(header[:n]) != magic {
		return ErrNoArchive
	}
	var longNames []byte
	for at := int64(len(magic)); at < size; {
		n, _ := r.ReadAt(header, at)
		length, err := strconv.ParseInt(strings.TrimSpace(string(header[48:58])), 10, 64)
		if at += headerSize; n < headerSize || err != nil || length < 0 || length > size-at {
			return ErrMalformed
		}
		content := io.NewSectionReader(r, at, length)
		at += length + length%2

		switch name := strings.TrimSpace(string(header[:16])); name {
		case "//":
			longNames, _ = io.ReadAll(content) // without them, members go by their offsets
		case "/", "/SYM64/":
			visit("", content)
		default:
			if offset, err := strconv.Atoi(strings.TrimPrefix(name, "/")); err == nil && 0 <= offset && offset < len(longNames) {
				line, _, _ := bytes.Cut(longNames[offset:], []byte("\n"))
				name = string(line)
			}
			visit(strings.TrimSuffix(name, "/"), content)
		}
	}
	return nil
}
