package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/flags/tomlfile"
)

func (s *Settings) row(key string) (setting, error) {
	table := s.table()
	if i := slices.IndexFunc(table, func(row setting) bool { return row.key == key }); i >= 0 {
		return table[i], nil
	}
	return setting{}, fmt.Errorf("unknown setting %q: %s", key, suggest(key, table))
}

// Get returns a setting as its variable would hold it, less any credentials.
func (s *Settings) Get(key string) (string, error) {
	row, err := s.row(key)
	switch v := row.value.(type) {
	case nil:
		return "", err
	case text:
		return *v.field, nil
	case spec:
		return *v.field, nil
	case list:
		return strings.Join(*v.field, v.separator), nil
	case address:
		return Redact(*v.field), nil
	}
	return strings.Trim(row.value.String(), `"`), nil
}

// Set writes a setting, given as for its variable, into the user's file, and returns that file's path. All else in it stays as it is.
func Set(key, word string) (path string, _ error) {
	row, err := new(Settings).row(key)
	if err != nil {
		return "", err
	}
	if err := row.value.set(input{text: strings.TrimSpace(word)}); err != nil {
		return "", fmt.Errorf("%s: %w", key, err)
	}
	literal := row.value.String()
	if a, ok := row.value.(address); ok && !strings.HasPrefix(strings.ToLower(*a.field), "file://") {
		literal = quote(*a.field) // with its credentials
	}
	if path = cmp.Or(os.Getenv(configVariable), userFile()); path == "" {
		return "", errors.New("there is no config folder: set HOME, or " + configVariable + " to a file")
	}
	if path, err = asPath.read(input{}, path); err != nil {
		return "", err
	}
	keys := []string{key}
	if key == hostCompilerKey {
		keys = append(keys, toolsTable+"."+key)
	}
	return path, edit(path, func(old []byte) ([]byte, error) { return tomlfile.Set(path, old, keys, literal) })
}

// edit replaces the file that path leads to, whole and one process at a time. A new one is its owner's alone, as it may get a password.
func edit(path string, change func([]byte) ([]byte, error)) error {
	mode := fs.FileMode(0o600)
	if _, err := os.Lstat(path); err == nil {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			return fmt.Errorf("%s leads to no plain file: name one in %s", path, configVariable)
		}
		mode = info.Mode().Perm()
		path, _ = filepath.EvalSymlinks(path) // Stat has followed them
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	_ = unix.Flock(int(folder.Fd()), unix.LOCK_EX) // some file systems have no such lock
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text, err := change(old)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".warpcc-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(text)
	if err := cmp.Or(err, draft.Chmod(mode), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
