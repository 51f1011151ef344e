// Package project has only tests, of the repository as a whole: its imports and its docs.
package project
