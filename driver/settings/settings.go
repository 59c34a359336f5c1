// Package settings reads warpcc's settings from the environment and from TOML
// files. Each setting is one row of a table, and has a variable and a key.
//
// Its rules:
//
//   - For each setting the first source that has it wins: the environment, the
//     file that WARPCC_CONFIG names, warpcc.toml beside the executable, and
//     warpcc/config.toml in the user's config folder.
//   - What cannot be understood is an error that names its source and the remedy.
//   - Credentials in URLs appear in no error and no listing.
//   - Without a file, loading costs two system calls and no TOML code runs.
package settings

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Settings holds the value of every setting. docs/settings.md says what they mean.
type Settings struct {
	Dir     string // absolute; "" when there is no place for a cache
	MaxSize int64  // bytes; 0 is no limit
	Jobs    int
	Warm    int64 // bytes that waiting processes may hold; 0 is none

	Compiler     string
	HostCompiler string
	Backend      string // "", "nvcc" or "clang"
	Archs        string
	Features     []string
	Toolchain    string   // a TOML file of features
	BaseDir      []string // absolute, perhaps with wildcards, or "." for the working directory
	FixedNames   bool

	Remote           string
	RemoteReadOnly   bool
	RemoteInstance   string
	Executor         string
	ExecutorPlatform []string // name=value
	Prefix           []string // a command that takes a plain compile

	Verify      bool
	Disable     bool
	ReadOnly    bool
	Recache     bool
	Fingerprint bool
	CacheHost   bool
	Log         string // "", "stderr" or an absolute path

	CUDAPath       string
	CUDADriverPath string
	ROCmPath       string
	DynamicLinker  string
	AMDIncludes    []string
	AMDLibraries   []string
	CFlags         []string
	LDFlags        []string
	NVCCCFlags     []string
	NVCCLDFlags    []string

	Linker        string
	LinkerWrapper string
	Bundler       string
	Packager      string

	sources map[string]string // by key
}

const (
	defaultMaxSize = 20e9
	configVariable = "WARPCC_CONFIG"
)

// Load reads the settings. Executable is warpcc's path as it was called, with
// links not resolved.
func Load(executable string) (*Settings, error) {
	if os.Getenv("GOMAXPROCS") != "" { // which is meant for the user's own programs
		runtime.SetDefaultGOMAXPROCS()
	}
	s := &Settings{MaxSize: defaultMaxSize, Jobs: runtime.GOMAXPROCS(0), Fingerprint: true, CacheHost: true}
	if dir, err := os.UserCacheDir(); err == nil {
		s.Dir = filepath.Join(dir, "warpcc")
	}
	// Weaker sources go first, and stronger ones overwrite them.
	for _, path := range [...]string{userFile(), fileBeside(executable)} {
		if _, err := os.Stat(path); err != nil {
			continue // absent, or in a folder that a sandbox hides
		}
		if err := s.readFile(path); err != nil {
			return nil, err
		}
	}
	if path := os.Getenv(configVariable); path != "" {
		path, err := asPath.read(input{}, path)
		if err == nil {
			err = s.readFile(path)
		}
		if err != nil {
			return nil, fmt.Errorf("%w (%s names this file: correct or unset it)", err, configVariable)
		}
	}
	if err := s.readEnvironment(); err != nil {
		return nil, err
	}
	return s, nil
}

func userFile() string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "warpcc", "config.toml")
}

func fileBeside(executable string) string {
	if !strings.Contains(executable, "/") {
		if executable, _ = exec.LookPath(executable); executable == "" {
			return ""
		}
	}
	dir, _ := filepath.Split(executable) // not cleaned: ".." may follow a link
	return dir + "warpcc.toml"
}

func (s *Settings) readEnvironment() error {
	for _, row := range s.table() {
		name := variable(row.key)
		if text := strings.TrimSpace(os.Getenv(name)); text != "" {
			if err := s.apply(row, input{text: text}, name); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

func (s *Settings) apply(row setting, in input, source string) error {
	if err := row.value.set(in); err != nil {
		return err
	}
	if s.sources == nil {
		s.sources = map[string]string{}
	}
	s.sources[row.key] = source
	return nil
}

// An Entry is a setting as it is shown to people.
type Entry struct {
	Key    string
	Value  string // in TOML, without credentials
	Source string // as [Settings.Source] gives it
}

// Entries lists every setting.
func (s *Settings) Entries() []Entry {
	var entries []Entry
	for _, row := range s.table() {
		entries = append(entries, Entry{row.key, row.value.String(), s.Source(row.key)})
	}
	return entries
}

// Source says where the setting with this key came from: a variable's name,
// FILE:LINE, or "default".
func (s *Settings) Source(key string) string {
	if source, ok := s.sources[key]; ok {
		return source
	}
	return "default"
}
