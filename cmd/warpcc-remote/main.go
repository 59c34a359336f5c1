// Command warpcc-remote is warpcc's companion: it holds the clients of the
// shared cache and of the remote executor. warpcc starts it when it needs it.
package main

import (
	"fmt"
	"os"

	"github.com/warpcc/warpcc/cache/remote"
	"github.com/warpcc/warpcc/cache/wire"
)

const usage = `warpcc-remote holds warpcc's network clients, and is not run by hand.
Install it beside warpcc, and set WARPCC_REMOTE or WARPCC_EXECUTOR.
"warpcc doctor" checks the servers; "warpcc flush" waits for uploads.
`

func main() {
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "serve":
		if err := wire.Serve(args[1], remote.Open); err != nil {
			fmt.Fprintln(os.Stderr, "warpcc-remote:", err)
			os.Exit(1)
		}
	case len(args) == 1 && (args[0] == "--help" || args[0] == "-h"):
		fmt.Print(usage)
	default:
		fmt.Fprint(os.Stderr, usage)
		os.Exit(2)
	}
}
