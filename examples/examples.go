// Package examples holds the built-in teams, which are ordinary team files.
// Each subdirectory is a further example, to run from a checkout or to copy.
package examples

import "embed"

// Teams has a file NAME.yaml for each built-in team.
//
//go:embed *.yaml
var Teams embed.FS
