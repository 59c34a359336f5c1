package driver

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
)

// products returns the intermediate file behind each target. It fails unless the
// plan writes just what the command line was taken to ask for, since a hit goes
// by the command line alone.
func (t task) products(p *plan.Plan) ([]string, error) {
	products := make([]string, len(t.targets))
	for _, product := range p.Products {
		i := slices.IndexFunc(t.targets, func(target string) bool { return filepath.Clean(target) == filepath.Clean(product.To) })
		if i < 0 {
			return nil, fmt.Errorf("%w: it writes %s", dryrun.ErrUnrecognized, product.To)
		}
		products[i] = product.From
	}
	for i, target := range t.targets {
		if products[i] == "" && (!t.cmd.Links() || t.isDepfile(target)) {
			return nil, fmt.Errorf("%w: it does not write %s", dryrun.ErrUnrecognized, target)
		}
	}
	return products, nil
}

func copyFile(to io.Writer, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(to, f)
	return err
}

// publish writes each of the call's targets, whole or not at all. Depfiles come
// first, so that no finished object lacks its own.
func (t task) publish(content func(target int, w io.Writer) error) error {
	for i, target := range slices.Backward(t.targets) {
		if t.cmd.Links() && !t.isDepfile(target) {
			continue
		}
		err := cache.WriteFile(target, 0o666, func(w io.Writer) error {
			if i == 0 && !t.isDepfile(target) {
				return content(i, w)
			}
			var text strings.Builder
			switch err := content(i, &text); {
			case err != nil:
				return err
			case text.String() == command.Unwritten:
				return errUnwritten
			case t.roots.InUse() && t.isDepfile(target):
				_, err = io.WriteString(w, t.localDepfile(text.String()))
				return err
			}
			_, err := io.WriteString(w, text.String())
			return err
		})
		if err != nil && !errors.Is(err, errUnwritten) {
			return err
		}
	}
	return nil
}

var errUnwritten = errors.New("the compiler wrote no such file")

func (t task) isDepfile(target string) bool { return slices.Contains(t.cmd.Depfiles(), target) }

// publishFiles publishes the intermediate file behind each target.
func (t task) publishFiles(products []string) error {
	return t.publish(func(i int, to io.Writer) error { return copyFile(to, products[i]) })
}

// localDepfile returns a stored depfile as the compiler would spell it for this call.
func (t task) localDepfile(text string) string {
	if !t.roots.Moves() {
		return t.roots.ActualEscaped(text, t.spellings().Escape)
	}
	stored, _, _ := strings.Cut(text, ": ")
	stored = strings.TrimSuffix(stored, " ")
	target := t.cmd.Inv.DepTarget(filepath.Base(stored))
	if !t.cmd.Inv.Deps.Enabled && len(t.cmd.Inv.Deps.Targets) == 0 && !strings.Contains(stored, "/") {
		target = stored // behind -Wp, gcc names it after the source
	}
	return target + t.roots.Prerequisites(text[len(stored):], t.spellings())
}

func (t task) spellings() roots.Spellings {
	s := roots.Spellings{
		Files:   slices.Concat(t.cmd.Sources(), t.cmd.ForcedHeaders()),
		Folders: t.cmd.Values("include-path", "system-include", "I", "isystem", "iquote", "idirafter", "cxx-isystem", "cuda-path", "rocm-path", "sysroot"),
		Escape:  strings.NewReplacer(t.front.DepfileEscapes...).Replace,
	}
	for _, variable := range []string{"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"} {
		s.Folders = append(s.Folders, filepath.SplitList(os.Getenv(variable))...)
	}
	// Among the words for the preprocessor, a folder is joined to its option or follows it.
	for _, word := range t.cmd.Values("compiler-options", "forwarded", "Wp,", "Xpreprocessor") {
		for _, option := range []string{"-I", "-isystem", "-iquote", "-idirafter"} {
			word = strings.TrimPrefix(word, option)
		}
		if word != "" && word[0] != '-' {
			s.Folders = append(s.Folders, word)
		}
	}
	for _, file := range s.Files {
		folder, _ := filepath.Split(file) // not cleaned, as the compiler does not
		s.Folders = append(s.Folders, cmp.Or(folder, "."))
	}
	return s
}
