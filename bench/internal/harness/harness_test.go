package harness

import (
	"context"
	"errors"
	"strings"
	"testing"
)

func TestDriveChecksTheWork(t *testing.T) {
	making := func(n int, err error) Job {
		return func(context.Context, string) error {
			for range n {
				Step()
			}
			return err
		}
	}
	o := Options{InFlight: 4}
	if f, err := Drive(t.Context(), o, making(58, nil)); err != nil || f.Jobs != 6 {
		t.Errorf("got %d jobs and %v, want one to warm up, one alone and four at once", f.Jobs, err)
	}
	if _, err := Drive(t.Context(), o, making(57, nil)); err == nil || !strings.Contains(err.Error(), "342 steps") {
		t.Errorf("jobs that skip a step gave %v", err)
	}
	broken := errors.New("broken")
	if _, err := Drive(t.Context(), o, making(58, broken)); !errors.Is(err, broken) {
		t.Errorf("jobs that fail gave %v", err)
	}
}

func TestMedian(t *testing.T) {
	if odd, even := Median([]float64{9, 1, 2}), Median([]float64{9, 1, 2, 4}); odd != 2 || even != 3 {
		t.Errorf("got %v and %v, want 2 and 3", odd, even)
	}
}
