// Package embed puts a fatbin into its host object last, so that the host
// compiler need not wait for device code, nor run again when only that changes.
//
// nvcc compiles the fatbin as C text that the host source includes. Here the host
// source includes a placeholder and is compiled to assembly, and the assembler
// reads the fatbin. The placeholder is made by the real fatbinary, and Check
// holds it against the real text before anything is assembled.
package embed

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/flags"
)

// errMismatch says that the placeholder did not stand for the real fatbin text.
var errMismatch = errors.New("the fatbin's C text is not of the expected form")

// Last splits each host compile of p in two, where that gives the same object.
func Last(p *plan.Plan) {
	for _, host := range slices.Clone(p.Steps) {
		// One that writes its object in its place does so for the names of side files.
		if host.Kind != plan.Host || !plan.InScratch(host.Source) || !host.Has(host.Outputs[0]) || !assemblesApart(host) {
			continue
		}
		text := host.Named[plan.FatbinText]
		fatbinary := p.Producer(text)
		if fatbinary.Kind != plan.Fatbinary || fatbinary.Value("--create") != "" {
			continue
		}
		fatbin, realText := fatbinOf(text), text+".real"

		template := fatbinary.Clone()
		template.Kind, template.Inputs = plan.Template, nil
		template.Args = slices.DeleteFunc(template.Args, func(arg string) bool { return strings.HasPrefix(arg, "--image") })

		fatbinary.Set("--embedded-fatbin", realText)
		fatbinary.Args = append(fatbinary.Args, "--create="+fatbin)
		fatbinary.Outputs = []string{fatbin, realText}

		object, assembly := host.Outputs[0], host.Source+".s"
		assemble := &plan.Step{Kind: plan.Assemble, Tool: host.Expansion[1][0], Inputs: []string{assembly, text, realText, fatbin}, Outputs: []string{object}}
		assemble.Named = plan.Files{plan.Assembly: assembly, plan.Placeholder: text, plan.FatbinText: realText, plan.Fatbin: fatbin}
		assemble.AddHelper(plan.Fallback, host.Clone())
		own := strings.NewReplacer(plan.ProbeObject, object, plan.ProbeAssembly, assembly)
		for _, arg := range host.Expansion[1][1:] {
			assemble.Args = append(assemble.Args, own.Replace(arg))
		}

		host.Args[slices.Index(host.Args, "-c")] = "-S"
		host.Set("-o", assembly)
		host.Outputs = []string{assembly}

		at := slices.Index(p.Steps, host)
		p.Steps = slices.Replace(p.Steps, at, at+1, template, host, assemble)
	}
}

// assemblesApart reports whether a host compile is gcc's compiler proper writing
// a file, and then the assembler reading it. clang has no such seam.
func assemblesApart(host *plan.Step) bool {
	if len(host.Expansion) != 2 || filepath.Base(host.Expansion[0][0]) != "cc1plus" || !slices.Contains(host.Expansion[1], plan.ProbeAssembly) {
		return false
	}
	return !host.Effects().May(flags.WholeUnit)
}

// fatbinOf returns the path of the binary that a placeholder stands for. It has no
// part of the source's name, which could hold what a C string cannot.
func fatbinOf(placeholder string) string {
	return fmt.Sprintf("%s/%x.fatbin", plan.Scratch, crc32.ChecksumIEEE([]byte(placeholder)))
}

// Placeholder rewrites the C text of an empty fatbin, in place, so that the
// assembler takes the data from the real one.
func Placeholder(path string) error {
	text, _, err := withoutData(path, fatbinOf(path))
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// Check makes sure that an Assemble step gives the object that the real C text would.
func Check(assemble *plan.Step) error {
	placeholder, realText, fatbin := assemble.Named[plan.Placeholder], assemble.Named[plan.FatbinText], assemble.Named[plan.Fatbin]
	want, words, err := withoutData(realText, fatbin)
	if err != nil {
		return err
	}
	got, err := os.ReadFile(placeholder)
	if err != nil {
		return err
	}
	info, err := os.Stat(fatbin)
	if err != nil {
		return err
	}
	if !bytes.Equal(got, want) || info.Size() != 8*words {
		return errMismatch
	}
	return nil
}

// withoutData returns a fatbin's C text with its data replaced by a reference to
// fatbin, and how many 8-byte words the data had.
func withoutData(path, fatbin string) (text []byte, words int64, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer f.Close()
	const array = "extern const unsigned long long fatbinData["
	lines := bufio.NewScanner(f)
	for lines.Scan() {
		switch line := lines.Bytes(); {
		case bytes.HasPrefix(line, []byte(`".quad `)):
			if words == 0 {
				text = fmt.Appendf(text, `".incbin \"%s\"\n"`+"\n", fatbin)
			}
			words += int64(bytes.Count(line, []byte("0x")))
		case bytes.HasPrefix(line, []byte(array)):
			text = append(text, array+"];\n"...)
		default:
			text = append(append(text, line...), '\n')
		}
	}
	if words == 0 {
		return nil, 0, errors.Join(errMismatch, lines.Err())
	}
	return text, words, lines.Err()
}
