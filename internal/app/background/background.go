// Package background serves a local job for a caller that can't wait for its end.
package background

import (
	"context"
	"sync"

	"github.com/usho/usho"
)

// Start calls serve, which runs or resumes a job with that observer, on a goroutine of the group.
// It returns once the job is going, or with serve's result if that comes first.
func Start(ctx context.Context, group *sync.WaitGroup, serve func(usho.Observer) (usho.Job, error)) (usho.Job, error) {
	type outcome struct {
		job usho.Job
		err error
	}
	first := make(chan outcome, 1)
	var once sync.Once
	report := func(job usho.Job, err error) { once.Do(func() { first <- outcome{job, err} }) }
	group.Go(func() {
		report(serve(usho.Observer{OnApproval: await[usho.Approval, usho.Decision], OnQuestion: await[usho.Question, string], OnEvent: func(e usho.Event) {
			if e.State != nil {
				report(*e.State, nil)
			}
		}}))
	})
	select {
	case o := <-first:
		return o.job, o.err
	case <-ctx.Done():
		return usho.Job{}, ctx.Err()
	}
}

// await leaves the decision to somebody else, and so keeps the wait going.
func await[Ask, Reply any](ctx context.Context, _ Ask) (none Reply, _ error) {
	<-ctx.Done()
	return none, ctx.Err()
}
