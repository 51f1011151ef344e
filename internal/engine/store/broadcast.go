package store

import (
	"encoding/json"

	"github.com/nats-io/nats.go"

	"github.com/usho/usho/pkg/llm"
)

// Nothing in this file is stored, and any of it may be lost.

// Delta is a part of a reply that is being written.
type Delta struct {
	Run   string    `json:"run"`
	Agent string    `json:"agent"`
	After uint64    `json:"after"` // the sequence of the run's last record
	Event llm.Event `json:"event"`
	// Offset is how many bytes of the reply's text came before.
	Offset int `json:"offset,omitempty"`
}

// Broadcast tells whoever is watching the job.
func (j *Job) Broadcast(d Delta) {
	if data, err := json.Marshal(d); err == nil && j.store.nc.IsConnected() {
		_ = j.store.nc.Publish(livePrefix+j.Key, data)
	}
}

// Deltas returns what is broadcast until stop is called. A slow reader misses some.
func (j *Job) Deltas() (deltas <-chan Delta, stop func(), err error) {
	ch := make(chan Delta, 1024)
	sub, err := j.store.nc.Subscribe(livePrefix+j.Key, func(msg *nats.Msg) {
		var d Delta
		if json.Unmarshal(msg.Data, &d) == nil {
			select {
			case ch <- d:
			default:
			}
		}
	})
	return ch, func() { _ = sub.Unsubscribe() }, err
}
