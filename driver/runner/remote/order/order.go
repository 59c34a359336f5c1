// Package order is what warpcc sends to a worker, and what comes back.
//
// An action's inputs are warpcc itself, under the name [Program], an [Order], and numbered files.
// Its one output is a [Report], followed by the content of the files that the tool wrote.
package order

import (
	"strconv"
	"time"

	"github.com/warpcc/warpcc/cache/coder"
)

// The names in an action's root.
const (
	Program    = "warpcc-worker"
	OrderFile  = "order"
	ReportFile = "report"
)

// InputFile returns the name of a numbered one.
func InputFile(number int) string { return strconv.Itoa(number) }

// Withheld starts the path to which a [Name] leads.
const Withheld = "/.warpcc-withheld"

// An Order is a command, and the part of a file system that it is to see.
type Order struct {
	Path      string
	Argv, Env []string
	Dir       string
	// Held are the folders that it has as descriptors, besides the scratch folder.
	Held []Held
	// Terminal says that its standard error is one, of so many columns.
	Terminal bool
	Columns  int
	// Unwanted are files that it writes, and that nobody reads.
	Unwanted []string
	// Rehearsal asks only for what the tool looks for as it starts.
	Rehearsal bool
	// Nodes have each folder before what it holds.
	Nodes []Node
}

// Held is a folder that is open.
type Held struct {
	Descriptor int
	Path       string
}

// A Node is an entry of a folder.
type Node struct {
	Kind Kind
	Path string // absolute, and with no link on the way but that of the scratch folder
	// Target is that of a Link.
	Target string
	// Input is the number of a file's content. Nodes with the same are one file.
	Input int
	// Modified is the time of a Dated file, in Unix nanoseconds.
	Modified int64
}

// Kind says what a node is.
type Kind int

// The kinds of node.
const (
	Folder Kind = iota
	Link
	Name     // a file that only shows in its folder's listing
	Software // a program, a library or their data
	Dated    // a file of the user's, whose time a tool may ask for
	Packed   // an intermediate file, compressed
)

// A Report tells how the command of an order went.
type Report struct {
	// Unfinished says why the tool was ended, or could not start.
	Unfinished     string
	Status         int // as from wait(2)
	Stdout, Stderr []byte
	CPU            time.Duration
	Memory         int64
	// Missed are the paths that the tool looked for in vain, and Listed the folders that it read.
	Missed, Listed []string
	// Written are left out unless it succeeded.
	Written []File
}

// Succeeded reports whether the tool has.
func (r *Report) Succeeded() bool { return r.Unfinished == "" && r.Status == 0 }

// A File is one that the tool wrote.
type File struct {
	Path string
	Size int64
}

// Code implements [coder.Message].
func (o *Order) Code(c *coder.Coder) {
	coder.Text(c, &o.Path)
	coder.List(c, &o.Argv, coder.Text)
	coder.List(c, &o.Env, coder.Text)
	coder.Text(c, &o.Dir)
	coder.List(c, &o.Held, func(c *coder.Coder, h *Held) {
		coder.Number(c, &h.Descriptor)
		coder.Text(c, &h.Path)
	})
	coder.Flag(c, &o.Terminal)
	coder.Number(c, &o.Columns)
	coder.List(c, &o.Unwanted, coder.Text)
	coder.Flag(c, &o.Rehearsal)
	coder.List(c, &o.Nodes, func(c *coder.Coder, n *Node) {
		coder.Number(c, &n.Kind)
		coder.Text(c, &n.Path)
		coder.Text(c, &n.Target)
		coder.Number(c, &n.Input)
		coder.Number(c, &n.Modified)
	})
}

// Code implements [coder.Message].
func (r *Report) Code(c *coder.Coder) {
	coder.Text(c, &r.Unfinished)
	coder.Number(c, &r.Status)
	coder.Text(c, &r.Stdout)
	coder.Text(c, &r.Stderr)
	coder.Number(c, &r.CPU)
	coder.Number(c, &r.Memory)
	coder.List(c, &r.Missed, coder.Text)
	coder.List(c, &r.Listed, coder.Text)
	coder.List(c, &r.Written, func(c *coder.Coder, f *File) {
		coder.Text(c, &f.Path)
		coder.Number(c, &f.Size)
	})
}
