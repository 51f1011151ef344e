package llm

import (
	"errors"
	"time"
)

// Fault is the class of a failed request, which decides what happens next.
type Fault int

// The faults.
const (
	// FaultRequest is a request that will never work. It fails the run.
	FaultRequest Fault = iota
	// FaultSetup is a missing or rejected key, model or quota. It halts the job until a person mends it.
	FaultSetup
	// FaultOutage may pass: a rate limit, a server error, a reset, a stall or a cut stream.
	FaultOutage
	// FaultUnreachable is an outage in which no connection could be made.
	FaultUnreachable
	// FaultOverflow is a request larger than the window. The agent compacts its history.
	FaultOverflow
	// FaultMalformed is a reply that the provider could not parse. The model is asked again.
	FaultMalformed
)

// Error is a provider's failure, classified once.
type Error struct {
	Fault Fault
	// Message names the cause and the fix, and holds no secret.
	Message    string
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

// FaultOf classifies any error. One that is not an [Error] is a [FaultRequest].
func FaultOf(err error) Fault {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Fault
	}
	return FaultRequest
}
