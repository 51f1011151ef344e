package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
)

// table adds up trials by suite, kind and loop.
type table []*row

type row struct {
	heading
	right, trials int
	cost
}

// heading names a row. With no kind, it is a suite's total.
type heading struct{ suite, kind, loop string }

func (t *table) add(tr trial, loop string, right bool, spent cost) {
	for _, kind := range slices.Compact([]string{"", tr.kind}) {
		h := heading{tr.suite, kind, loop}
		i := slices.IndexFunc(*t, func(r *row) bool { return r.heading == h })
		if i < 0 {
			i, *t = len(*t), append(*t, &row{heading: h})
		}
		r := (*t)[i]
		r.trials++
		if right {
			r.right++
		}
		r.add(spent)
	}
}

func (t table) print(w io.Writer) {
	slices.SortStableFunc(t, func(a, b *row) int { return cmp.Or(cmp.Compare(b.suite, a.suite), cmp.Compare(a.kind, b.kind)) })
	fmt.Fprintln(w, "| suite | kind | loop | right | calls a case | tokens in | tokens out | seconds |")
	fmt.Fprintln(w, "| --- | --- | --- | --- | --- | --- | --- | --- |")
	for _, r := range t {
		n := float64(r.trials)
		fmt.Fprintf(w, "| %s | %s | %s | %d/%d | %.1f | %.0f | %.0f | %.0f |\n", r.suite, cmp.Or(r.kind, "all"), r.loop,
			r.right, r.trials, float64(r.Calls)/n, float64(r.Input)/n, float64(r.Output)/n, r.Time.Seconds()/n)
	}
}
