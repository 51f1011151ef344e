package web

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const tokenFile = "http-token"

// keptToken returns the home's token, which it makes the first time, so that links and cookies
// outlive a restart. With an error it returns a token that was not kept.
func keptToken(home string) (string, error) {
	path := filepath.Join(home, tokenFile)
	if token := readToken(path); token != "" {
		return token, nil
	}
	token := rand.Text()
	if err := os.MkdirAll(home, 0o700); err != nil {
		return token, err
	}
	f, err := os.CreateTemp(home, tokenFile+"-*")
	if err != nil {
		return token, err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	_, err = f.WriteString(token + "\n")
	if err = errors.Join(err, f.Close()); err != nil {
		return token, err
	}
	// Of processes that start together, one links its file and the others read that.
	err = os.Link(f.Name(), path)
	if first := readToken(path); errors.Is(err, fs.ErrExist) && first != "" {
		return first, nil
	}
	if err != nil { // an empty file, or a file system without links
		err = os.Rename(f.Name(), path)
	}
	return token, err
}

func readToken(path string) string {
	data, _ := os.ReadFile(path) // a file that can't be read is replaced
	return strings.TrimSpace(string(data))
}
