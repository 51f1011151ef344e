package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/usho/usho"
	"github.com/usho/usho/pkg/team"
)

// folder is some files in a scratch directory, and a team to ask about them.
type folder struct {
	client  *usho.Client
	request usho.Request
}

func newFolder(ctx context.Context, model string, files map[string]string) (_ *folder, err error) {
	f := &folder{request: usho.Request{Model: model}}
	if f.request.Team, err = team.Load("documents"); err != nil {
		return nil, err
	} else if f.request.Dir, err = os.MkdirTemp("", "usho-documents-"); err != nil {
		return nil, err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(f.request.Dir, name), []byte(content), 0o600); err != nil {
			return nil, err
		}
	}
	f.client, err = usho.Open(ctx, usho.Config{Home: filepath.Join(f.request.Dir, "home"), NoSync: true})
	return f, err
}

func (f *folder) ask(ctx context.Context, question string) (usho.Job, error) {
	request := f.request
	request.Task = question
	return f.client.Run(ctx, request)
}

func (f *folder) close() {
	f.client.Close()
	_ = os.RemoveAll(f.request.Dir) // it is only scratch
}
