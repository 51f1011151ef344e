package main

import (
	"context"
	"fmt"
	"path/filepath"
)

// system is something that runs fanout-8x3.
type system struct {
	name, label string
	// slow systems get one round, which takes longer than all of another's.
	slow    bool
	prepare func(l *lab, ctx context.Context, fsync bool) (program, error)
}

var systems = []system{
	{name: "jetstream", label: "bare JetStream", prepare: (*lab).jetstream},
	{name: "usho", label: "usho", prepare: ushoRow("fanout")},
	{name: "usho-run", label: "usho, local jobs", prepare: ushoRow("fanout-run")},
	{name: "dbos", label: "DBOS", prepare: (*lab).dbos},
	{name: "langgraph", label: "LangGraph", prepare: (*lab).langgraph},
	{name: "temporal", label: "Temporal dev server", slow: true, prepare: (*lab).temporal},
}

func systemNames() (names []string) {
	for _, s := range systems {
		names = append(names, s.name)
	}
	return names
}

func labelOf(name string) string {
	for _, s := range systems {
		if s.name == name {
			return s.label
		}
	}
	return name
}

func ushoRow(row string) func(*lab, context.Context, bool) (program, error) {
	return func(l *lab, ctx context.Context, fsync bool) (program, error) {
		return l.usho(ctx, row, "fsync-"+onOff(fsync))
	}
}

// usho measures a row. The variant tells its profiles from those of the row's other trials.
func (l *lab) usho(ctx context.Context, row, variant string, args ...string) (program, error) {
	binary, err := l.build(ctx, "bench/systems/usho")
	if l.profile != "" {
		args = append(args, "-profile", filepath.Join(l.profile, fmt.Sprint(row, "-", variant)))
	}
	return program{argv: append([]string{binary, "-row", row}, args...)}, err
}

func (l *lab) jetstream(ctx context.Context, _ bool) (program, error) {
	binary, err := l.build(ctx, "bench/systems/jetstream")
	return program{argv: []string{binary}}, err
}

func (l *lab) dbos(ctx context.Context, _ bool) (program, error) {
	bin, err := l.conda(ctx, "postgresql", "postgresql=18.6")
	if err != nil {
		return program{}, err
	}
	binary, err := l.build(ctx, "bench/systems/dbos")
	return program{[]string{binary}, postgres(bin).start}, err
}

func (l *lab) langgraph(ctx context.Context, _ bool) (program, error) {
	bin, err := l.pip(ctx, "langgraph", "langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.1.2")
	return program{argv: []string{filepath.Join(bin, "python"), filepath.Join(l.root, "bench/systems/langgraph/main.py")}}, err
}

func (l *lab) temporal(ctx context.Context, _ bool) (program, error) {
	bin, err := l.conda(ctx, "temporal", "temporalio-cli=1.7.0")
	if err != nil {
		return program{}, err
	}
	binary, err := l.build(ctx, "bench/systems/temporal")
	return program{[]string{binary}, devServer(bin).start}, err
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}
