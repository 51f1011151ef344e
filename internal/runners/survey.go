package runners

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/usho/usho/internal/checks"
	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/internal/engine/table"
	"github.com/usho/usho/internal/runners/coach"
)

// surveyed returns the run's coach, if it reads a file for a survey.
func (l *loop) surveyed(run coach.Run) (_ coach.Reader, ok bool) {
	if r := l.run; r.Item.Document != nil && checks.Of(r.Agent).Sources {
		return coach.ReaderOf(run, r.Item.Document.Path, r.Item.Task)
	}
	return coach.Reader{}, false
}

// passEmpty ends the run of a survey's reader whose file is empty, which is no failure. Otherwise it returns nil.
func (l *loop) passEmpty(ctx context.Context) *store.Close {
	if _, ok := l.surveyed(coach.Run{}); !ok {
		return nil
	} else if file, err := l.document(ctx); err != nil || file.HasText() || len(file.Pictures()) > 0 { // an error comes again when the text is read
		return nil
	}
	output, _ := json.Marshal(checks.Unsourced("")) // strings always marshal
	return store.End(store.Result{Answer: string(output), Output: output})
}

// readings returns the answers of a survey's readers.
func (l *loop) readings(ctx context.Context) (all []checks.Reading, _ error) {
	ws, err := l.run.Files.Open(ctx)
	if err != nil {
		return nil, err
	}
	for row, err := range table.Below(ctx, l.run.Job, l.run.Seat.Run, 0) {
		if err != nil {
			return nil, err
		} else if row.Document == nil {
			continue
		}
		reader, surveyed := coach.ReaderOf(coach.Run{}, row.Document.Path, row.Task)
		r := checks.Reading{File: row.Document.Path, YesOrNo: reader.YesOrNo, Failed: !row.Last.Close.Is(ledger.Done)}
		if !surveyed {
			continue
		} else if r.Failed {
			all = append(all, r)
			continue
		} else if err := json.Unmarshal(row.Last.Close.Output, &r.Cited); err != nil {
			return nil, err
		}
		if len(r.Citations) > 0 {
			file, err := l.run.Grants.Library().Read(ctx, ws, r.File)
			r.Stale = err != nil || slices.ContainsFunc(r.Citations, func(c checks.Citation) bool {
				_, _, err := file.Quote(c.Quote, int(c.Page))
				return err != nil && !c.OCR // this process may have yet to read the scan
			})
		}
		all = append(all, r)
	}
	return all, context.Cause(ctx)
}
