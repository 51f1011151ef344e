package harness

import "time"

// Millis is a time in milliseconds.
type Millis float64

// Since is the time that has passed.
func Since(t time.Time) Millis { return Millis(time.Since(t).Seconds() * 1000) }

// Cost is what one unit of work adds to usho's store.
type Cost struct {
	Writes float64 `json:"writes"`
	Bytes  float64 `json:"bytes"`
}

// Fanout is a measurement of fanout-8x3.
type Fanout struct {
	Jobs      int     `json:"jobs"`
	Alone     Millis  `json:"alone_ms"`
	PerSecond float64 `json:"per_second"`
	PerJob    Cost    `json:"per_job,omitzero"`
}

// Wide is a measurement of one job with many subtasks.
type Wide struct {
	Subtasks   int     `json:"subtasks"`
	Each       Millis  `json:"each_ms"`
	PerSubtask Cost    `json:"per_subtask"`
	PeakMB     float64 `json:"peak_mb"` // filled in once the process has ended
}

// Held is what a serving process and its broker have in use.
type Held struct {
	Goroutines int `json:"goroutines"`
	Consumers  int `json:"consumers"`
	// Messages are those in the work queues. A lease is a message that a process has taken.
	Messages int `json:"messages"`
}

// Parked compares what is held with a few jobs parked, and with Jobs more.
type Parked struct {
	Jobs   int  `json:"jobs"`
	Before Held `json:"before"`
	After  Held `json:"after"`
}

// Commands times the binary in a home that has some old jobs.
type Commands struct {
	Old  int    `json:"old"`
	Run  Millis `json:"run_ms"` // until the first model request
	Jobs Millis `json:"jobs_ms"`
	Show Millis `json:"show_ms"`
}

// Long is a measurement of one run with many steps.
type Long struct {
	Steps int `json:"steps"`
	// Early and Late are a step's time in the first and in the last tenth.
	Early Millis `json:"early_ms"`
	Late  Millis `json:"late_ms"`
	// FirstHalf and SecondHalf are for one step.
	FirstHalf  Cost `json:"first_half"`
	SecondHalf Cost `json:"second_half"`
}
