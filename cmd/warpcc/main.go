// Command warpcc stands in for nvcc and clang in CUDA and HIP builds.
package main

import "os"

func main() {
	if len(os.Args) > 1 && isCommand(os.Args[1]) {
		os.Exit(manage(os.Args[1:]))
	}
	os.Exit(manage([]string{"--help"}))
}

func calledAs() string { return os.Args[0] }
