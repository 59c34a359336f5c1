package inside

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/report/sheet"
	"github.com/warpcc/warpcc/flags"
)

// A subject is what a list of the report is about.
type subject int

const (
	step subject = iota + 1
	header
	template
	function
)

// subjectOf sorts the events of nvcc and of clang by their names.
func subjectOf(name string) subject {
	switch name {
	case "Processing Header File", "Source":
		return header
	case "Instantiating Template Function", "Instantiating Template Class", "InstantiateFunction", "InstantiateClass":
		return template
	case "OptFunction", "Optimizing compilation unit", "PassManager<Function>", "PassManager<llvm::Function>":
		return function
	}
	return 0
}

// An event is one of Chrome's trace format. Its times are microseconds.
type event struct {
	Name    string  `json:"name"`
	Phase   string  `json:"ph"`
	Process int     `json:"pid"`
	Thread  int64   `json:"tid"`
	Start   float64 `json:"ts"`
	Length  float64 `json:"dur"`
	Args    struct {
		Detail string `json:"detail"`
		Name   string `json:"name"`
	} `json:"args"`
}

func (e event) end() float64 { return e.Start + e.Length }

func (t *tracing) add(s subject, name string, wall, own sheet.Seconds) *Cost {
	if t.costs[s] == nil {
		t.costs[s] = map[string]*Cost{}
	}
	c := cmp.Or(t.costs[s][name], &Cost{Name: name})
	c.Wall, c.Own, c.Count, t.costs[s][name] = c.Wall+wall, c.Own+own, c.Count+1, c
	return c
}

// read adds a trace.
func (t *tracing) read(path string) error {
	var trace struct {
		Events []event `json:"traceEvents"`
	}
	data, err := os.ReadFile(path)
	if err = cmp.Or(err, json.Unmarshal(data, &trace)); err != nil {
		return fmt.Errorf("reading the compiler's trace: %w", err)
	}
	events := complete(trace.Events)
	if t.Style == flags.NVCC {
		t.addProcesses(trace.Events, events)
	}
	t.addNested(slices.DeleteFunc(events, func(e event) bool { return subjectOf(e.Name) == 0 }))
	return nil
}

// complete returns the events that have a length, with each thread's outer ones first. clang gives a header a beginning and, just after it, an end.
func complete(all []event) (events []event) {
	for i, e := range all {
		if e.Phase == "b" && i+1 < len(all) && all[i+1].Phase == "e" {
			e.Phase, e.Length = "X", all[i+1].Start-e.Start
		}
		if e.Phase == "X" {
			events = append(events, e)
		}
	}
	slices.SortStableFunc(events, func(a, b event) int {
		return cmp.Or(cmp.Compare(a.Process, b.Process), cmp.Compare(a.Thread, b.Thread), cmp.Compare(a.Start, b.Start), cmp.Compare(b.Length, a.Length))
	})
	return events
}

// addProcesses makes a step of each of nvcc's tools. Those with one name differ in their thread, which names the architecture.
func (t *tracing) addProcesses(all, events []event) {
	type thread struct {
		process int
		id      int64
	}
	tools, archs, busy, ends := map[int]string{}, map[thread]string{}, map[thread]float64{}, map[thread]float64{}
	for _, e := range all {
		switch _, arch, _ := strings.Cut(e.Args.Name, " ["); e.Name {
		case "process_name":
			tools[e.Process] = e.Args.Name
		case "thread_name":
			archs[thread{e.Process, e.Thread}] = strings.TrimSuffix(arch, "]")
		}
	}
	for _, e := range events {
		if in := (thread{e.Process, e.Thread}); e.Start >= ends[in] {
			busy[in], ends[in] = busy[in]+e.Length, e.end()
		}
	}
	for in, length := range busy {
		name := tools[in.process]
		if name == "cicc" || name == "ptxas" {
			name += " " + archs[in]
		} else if strings.Contains(name, "(preprocessing") {
			name = "preprocess"
		}
		t.add(step, name, sheet.Seconds(length/1e6), sheet.Seconds(length/1e6))
	}
}

// addNested counts the time of a thing once where it is inside itself, as a recursive template is.
func (t *tracing) addNested(events []event) {
	type open struct {
		event
		cost *Cost
	}
	var stack []open
	for _, e := range events {
		stack = slices.DeleteFunc(stack, func(o open) bool { return o.Process != e.Process || o.Thread != e.Thread || o.end() <= e.Start })
		s, length := subjectOf(e.Name), sheet.Seconds(e.Length/1e6)
		c := t.add(s, t.nameOf(s, cmp.Or(e.Args.Detail, e.Args.Name)), length, length)
		if slices.ContainsFunc(stack, func(o open) bool { return o.cost == c }) {
			c.Wall -= length
		}
		var asker *Cost // the innermost of its kind
		for _, o := range stack {
			if subjectOf(o.Name) == s {
				asker = o.cost
			}
		}
		if c.isEntry = c.isEntry || asker == nil || s == header && strings.HasPrefix(asker.Name, t.project); s == header && asker != nil {
			c.From = cmp.Or(c.From, asker.Name)
		}
		if len(stack) > 0 {
			parent := stack[len(stack)-1].cost
			parent.Own = max(0, parent.Own-length)
		}
		stack = append(stack, open{e, c})
	}
}

// nameOf gives all instances of a template one name.
func (t *tracing) nameOf(s subject, detail string) string {
	if s == header {
		return filepath.Clean(t.Env.Abs(detail))
	} else if s != template {
		return detail
	}
	detail, _, _ = strings.Cut(detail, " [") // nvcc puts the instance there
	name, operator, isOperator := strings.Cut(detail, "operator<")
	var bare strings.Builder
	depth := 0
	for _, r := range name {
		switch {
		case r == '<':
			depth++
		case r == '>' && depth > 0:
			depth--
		case depth == 0:
			bare.WriteRune(r)
		}
	}
	if isOperator && depth == 0 {
		return bare.String() + "operator<" + operator[:len(operator)-len(strings.TrimLeft(operator, "<=>"))]
	}
	return bare.String()
}
