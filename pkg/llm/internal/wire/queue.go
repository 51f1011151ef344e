package wire

import (
	"sync"
	"time"
)

const (
	// together is how far apart two requests may begin and still reach a server in either order.
	together = time.Second
	// tellEvery spaces out an exchange's reports of progress.
	tellEvery = 50 * time.Millisecond
)

// A server such as Ollama takes one request at a time, and sends the others nothing meanwhile.
// So while an earlier request makes progress, a later one to the same server has not stalled.
// waiting has the exchanges that have had no output yet, and when their queue last moved.
var waiting = struct {
	sync.Mutex
	moved map[*Exchange]time.Time
}{moved: map[*Exchange]time.Time{}}

func (x *Exchange) joinQueue() {
	waiting.Lock()
	defer waiting.Unlock()
	waiting.moved[x] = x.began
}

// leaveQueue says that x waits no more. With progress, neither have the requests behind it stalled.
func (x *Exchange) leaveQueue(progress bool) {
	waiting.Lock()
	defer waiting.Unlock()
	delete(waiting.moved, x)
	if !progress {
		return
	}
	now := time.Now()
	for other := range waiting.moved {
		if other.server == x.server && x.began.Sub(other.began) < together {
			waiting.moved[other] = now
		}
	}
}

// queueMoved is zero once x has left the queue.
func (x *Exchange) queueMoved() time.Time {
	waiting.Lock()
	defer waiting.Unlock()
	return waiting.moved[x]
}
