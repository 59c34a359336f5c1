package facts

import (
	"bufio"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Words states an aspect of the call that is some words, wherever its base directories are.
func (o *Observer) Words(name string, words ...string) Fact {
	return Fact{Call, o.Roots.ForKey(name), o.Roots.ForKey(strings.Join(words, Separator))}
}

// Variables states those whose NAME=value starts with one of prefixes.
func (o *Observer) Variables(prefixes ...string) (set Set) {
	for _, name := range o.Env.Names(prefixes...) {
		set = append(set, o.Observe(Variable, name))
	}
	return set.Normal()
}

// Environment is Variables, with the character set if that is a rare one.
func (o *Observer) Environment(prefixes ...string) Set {
	set := o.Variables(prefixes...)
	if charset := o.Observe(Call, Charset); charset.Value != "" {
		set = append(set, charset)
	}
	return set
}

func (o *Observer) aspect(name string) string {
	switch name {
	case Directory:
		return o.Roots.ForTool(o.Env.Dir)
	case Site:
		return o.Roots.Within(o.Env.Dir)
	case Outputs:
		return o.Roots.Within(strings.Join(o.outputs, Separator))
	case Charset:
		return o.Env.RareCharset()
	case Locale:
		return o.Env.Locale()
	case Language:
		return o.Env.Language()
	case Fingerprint:
		return strconv.FormatBool(o.Fingerprint)
	case Display:
		return o.Env.Display()
	case Processor:
		return processor()
	case Date:
		if zone, err := o.Zone(); err == nil {
			return time.Now().In(zone).Format("Jan _2 2006 -0700")
		}
	}
	return unobservable
}

// Zone returns the time zone of the tools. It fails for a TZ that only the C library can read.
func (o *Observer) Zone() (*time.Location, error) {
	if name, set := o.Env.Lookup("TZ"); set {
		return time.LoadLocation(strings.TrimPrefix(name, ":"))
	}
	return time.Local, nil
}

// processor describes what -march=native means here.
func processor() string {
	f, err := os.Open("/proc/cpuinfo")
	if err != nil {
		return unobservable
	}
	defer f.Close()
	fields := []string{"vendor_id", "cpu family", "model", "cache size", "flags", "Features", "CPU implementer", "CPU part"}
	var description []string
	for lines := bufio.NewScanner(f); lines.Scan() && lines.Text() != ""; {
		if field, value, _ := strings.Cut(lines.Text(), ":"); slices.Contains(fields, strings.TrimSpace(field)) {
			description = append(description, strings.TrimSpace(value))
		}
	}
	return strings.Join(description, "; ")
}
