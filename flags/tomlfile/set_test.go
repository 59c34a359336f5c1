package tomlfile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSetLeavesTheRestAlone(t *testing.T) {
	for _, c := range []struct{ key, before, after string }{
		{"a", "", "a = 1\n"},
		{"a", "# é\n[t]\na = 0", "a = 1\n# é\n[t]\na = 0"},
		{"a", "\uFEFFb = 2\r\n", "\uFEFFa = 1\r\nb = 2\r\n"},
		{"a", "\uFEFF'a'=[\r\n 0, # inside\r\n] # after\r\nb = 2", "\uFEFF'a' = 1 # after\r\nb = 2"},
		{"a", "b = '''\na = 0\n'''\n", "a = 1\nb = '''\na = 0\n'''\n"},
		{"t.a", "[t] # tools\r\nb = 2\r\n", "[t] # tools\r\na = 1\r\nb = 2\r\n"},
		{"t.a", "[t]", "[t]\na = 1"},
		{"t.a", "[t]\n  a = 0\n", "[t]\n  a = 1\n"},
		{"t.a", "t.a = 0\n", "t.a = 1\n"},
		{"t.a", "t.b = 2\n", "t.a = 1\nt.b = 2\n"},
	} {
		after, err := Set("f", []byte(c.before), []string{c.key}, "1")
		require.NoError(t, err, c.before)
		assert.Equal(t, c.after, string(after))
	}
	_, err := Set("f", []byte("t = {b = 2}"), []string{"t.a"}, "1")
	assert.ErrorContains(t, err, "by hand")
}
