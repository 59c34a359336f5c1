package cache

// MaxVariants bounds the answers under one key, and so the cost of a miss.
const MaxVariants = 8

// Manifest returns a record whose blobs are alternatives, newest first. Each leads to a record of its own, under its [VariantKey].
func Manifest(variants []Digest) Record { return Record{Blobs: variants, Data: []byte("M")} }

// IsManifest reports whether r is one.
func (r Record) IsManifest() bool { return string(r.Data) == "M" }

// VariantKey returns the key of one of a manifest's answers.
func VariantKey(manifest Key, variant Digest) Key {
	return NewHasher("variant").Digest("key", Digest(manifest)).Digest("facts", variant).Key()
}
