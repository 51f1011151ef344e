package wire

import (
	"sync"
	"time"
)

const (
	// reorderWindow is how far apart two requests may begin and still reach a server in either order.
	reorderWindow = time.Second
	// reportEvery spaces out an exchange's reports of progress.
	reportEvery = 50 * time.Millisecond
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

// leaveQueue takes x out of the queue. If x has made progress, the requests behind it get more time.
func (x *Exchange) leaveQueue(progress bool) {
	waiting.Lock()
	defer waiting.Unlock()
	delete(waiting.moved, x)
	if !progress {
		return
	}
	now := time.Now()
	for other := range waiting.moved {
		if other.server == x.server && x.began.Sub(other.began) < reorderWindow {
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
