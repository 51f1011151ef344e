// Package conformance holds one test suite for every provider. Each runs through its real SDK
// against a local server that enforces the rules that its vendor documents.
package conformance
