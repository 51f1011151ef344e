// Package harness is what the measured programs have in common. Each takes the same flags, makes
// one measurement in an empty directory, and prints its figures as JSON.
package harness

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// The shape of fanout-8x3.
const (
	Workers     = 8
	Rounds      = 3
	WorkerSteps = 2*Rounds + 1
	Steps       = Workers*WorkerSteps + 2
	StepBytes   = 400
)

// Options are the flags of every program.
type Options struct {
	Dir      string
	Server   string
	Fsync    bool
	InFlight int
	Time     time.Duration
}

// Main parses the flags, and prints what measure returns.
func Main[T any](measure func(context.Context, Options) (T, error)) {
	var o Options
	flag.StringVar(&o.Dir, "dir", "", "an empty directory for the store")
	flag.StringVar(&o.Server, "server", "", "the address of the system's server, if it has one")
	flag.BoolVar(&o.Fsync, "fsync", false, "sync each commit")
	flag.IntVar(&o.InFlight, "in-flight", 32, "jobs at once under load")
	seconds := flag.Float64("seconds", 4, "how long jobs are started under load; jobs alone get half of that")
	flag.Parse()
	o.Time = time.Duration(*seconds * float64(time.Second))
	if o.Dir == "" || o.InFlight < 1 {
		flag.Usage()
		os.Exit(2)
	}
	figures, err := measure(context.Background(), o)
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(figures)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Text is n random characters, which no store can compress away or share between steps.
func Text(n int) string {
	raw := make([]byte, (n*3+3)/4)
	_, _ = rand.Read(raw) // it never fails
	return base64.RawURLEncoding.EncodeToString(raw)[:n]
}

var steps atomic.Int64

// Step stands for one model or tool call, and is counted.
func Step() string {
	steps.Add(1)
	return Text(StepBytes)
}

// Job does one whole job under a new id.
type Job func(ctx context.Context, id string) error

// Drive times jobs of fanout-8x3: after a warm-up, one at a time and then many at once. It fails
// unless each job called [Step] as often as the workload says.
func Drive(ctx context.Context, o Options, job Job) (f Fanout, err error) {
	before := steps.Load()
	warm, err := keepBusy(ctx, "warm", 1, o.Time/8, job)
	if err != nil {
		return f, err
	}
	alone, err := keepBusy(ctx, "alone", 1, o.Time/2, job)
	if err != nil {
		return f, err
	}
	start := time.Now()
	loaded, err := keepBusy(ctx, "loaded", o.InFlight, o.Time, job)
	if err != nil {
		return f, err
	}
	f.PerSecond = float64(len(loaded)) / time.Since(start).Seconds()
	f.Alone, f.Jobs = Median(alone), len(warm)+len(alone)+len(loaded)
	if made := int(steps.Load() - before); made != f.Jobs*Steps {
		return f, fmt.Errorf("%d jobs made %d steps, and should have made %d", f.Jobs, made, f.Jobs*Steps)
	}
	return f, nil
}

// keepBusy does jobs in each lane, at least one, until the time is up, and returns what each took.
func keepBusy(ctx context.Context, phase string, lanes int, d time.Duration, job Job) ([]Millis, error) {
	var mu sync.Mutex
	var took []Millis
	g, ctx := errgroup.WithContext(ctx)
	end := time.Now().Add(d)
	for lane := range lanes {
		g.Go(func() error {
			for n := 0; n == 0 || time.Now().Before(end); n++ {
				start := time.Now()
				if err := job(ctx, fmt.Sprintf("%s-%d-%d", phase, lane, n)); err != nil {
					return err
				}
				t := Since(start)
				mu.Lock()
				took = append(took, t)
				mu.Unlock()
			}
			return nil
		})
	}
	err := g.Wait()
	return took, err
}

// Median needs at least one value.
func Median[T ~float64](values []T) T {
	s := slices.Sorted(slices.Values(values))
	return (s[(len(s)-1)/2] + s[len(s)/2]) / 2
}
