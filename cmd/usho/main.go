// Usho gives tasks to teams of agents, and keeps every step so that a job survives any crash.
// Run usho --help for its commands.
package main

import (
	"os"

	"github.com/usho/usho/internal/app/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
