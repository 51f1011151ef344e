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
		report(serve(usho.Observer{OnApproval: awaitDecision, OnQuestion: awaitAnswer, OnEvent: func(e usho.Event) {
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

// These leave the reply to somebody else, and so keep the wait going.

func awaitDecision(ctx context.Context, _ usho.Approval) (usho.Decision, error) {
	<-ctx.Done()
	return usho.Decision{}, ctx.Err()
}

func awaitAnswer(ctx context.Context, _ usho.Question) (string, error) {
	<-ctx.Done()
	return "", ctx.Err()
}
