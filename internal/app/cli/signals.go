package cli

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
)

// signals makes the first signal a request to stop, and the second an exit. The exit
// loses no finished step, just as a crash does not.
type signals struct {
	// turn, if set, takes the next Ctrl-C in place of the command.
	turn atomic.Pointer[context.CancelFunc]
}

func watchSignals(stop context.CancelFunc) *signals {
	s, incoming := &signals{}, make(chan os.Signal, 2)
	signal.Notify(incoming, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(incoming, syscall.SIGHUP)
	}
	go func() {
		stopping := false
		for sig := range incoming {
			switch stopTurn := s.turn.Swap(nil); {
			case stopTurn != nil && sig == os.Interrupt:
				(*stopTurn)()
			case stopping && sig != syscall.SIGHUP: // a closing terminal sends two
				os.Exit(int(exitInterrupted))
			default:
				stopping = true
				stop()
			}
		}
	}()
	return s
}

// interruptible returns a context that Ctrl-C ends while the command goes on.
func (s *signals) interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	s.turn.Store(&cancel)
	return ctx, func() {
		s.turn.Store(nil)
		cancel()
	}
}
