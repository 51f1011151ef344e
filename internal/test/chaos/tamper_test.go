//go:build unix

package chaos

import (
	"bytes"
	"errors"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

// unfence renames the header that fences a write to a journal, so that the server ignores it.
func unfence(subject string, message []byte) []byte {
	const header = jetstream.ExpectedLastSubjSeqHeader
	if !strings.HasPrefix(subject, "usho.job.") {
		return message
	}
	return bytes.Replace(message, []byte(header), []byte("X"+header[1:]), 1)
}

// A worker is stopped in a model call, and goes on after another has finished its job. The fence
// must keep it from writing, and without the fence the audit must see that it did.
func TestChaosNeedsTheFence(t *testing.T) {
	t.Parallel()
	for name, e := range map[string]edit{"fenced": nil, "unfenced": unfence} {
		t.Run(name, func(t *testing.T) {
			l := start(t, shape{nodes: 1, coordinators: 1, workers: 2, slots: 1, edit: e}).newLoad()
			job, zombie, _ := l.interrupt("job", func(p *process) { p.signal(syscall.SIGSTOP) })
			check(l.drain(0))
			zombie.signal(syscall.SIGCONT)
			check(eventually(l.ctx, l.idle))

			err := l.audit(l.ctx, job, new(tally))
			if e == nil && err != nil || e != nil && (!errors.Is(err, errTwice) || !errors.Is(err, errRepeated)) {
				t.Errorf("the audit says: %v", err)
			}
		})
	}
}

// forgetful makes the first reads of each subject's last message find nothing, as a deposed leader would.
func forgetful(times int) edit {
	var mu sync.Mutex
	asked := map[string]int{}
	return func(subject string, message []byte) []byte {
		mu.Lock()
		defer mu.Unlock()
		if strings.HasPrefix(subject, "$JS.API.STREAM.MSG.GET.") && bytes.Contains(message, []byte("last_by_subj")) {
			if asked[string(message)]++; asked[string(message)] <= times {
				return bytes.Replace(message, []byte("usho."), []byte("none."), 1)
			}
		}
		return message
	}
}

func TestStaleReadsLoseNoJob(t *testing.T) {
	t.Parallel()
	l := start(t, shape{nodes: 1, coordinators: 1, workers: 1, slots: 1, edit: forgetful(2)}).newLoad()
	job, _ := single("job")
	l.submit(job)
	if err := l.drain(0); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(l.audit(l.ctx, job, new(tally)), l.clear(l.ctx, []task{job})); err != nil {
		t.Error(err)
	}
}
