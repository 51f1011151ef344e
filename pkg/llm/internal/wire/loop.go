package wire

// A text loops if it ends in at least loopCopies of one passage, which fill at least loopBytes.
const (
	loopCopies = 3
	loopBytes  = 2000
	maxPassage = 4000
)

// cutLoop ends a looping reply now, since it would only run on to the output limit.
func (x *Exchange) cutLoop() {
	if x.CutLoops && loops(x.text.String()) {
		x.cut()
	}
}

func loops(text string) bool {
	for passage := 1; passage <= maxPassage; passage++ {
		size := max(loopCopies*passage, loopBytes)
		if size > len(text) {
			break
		}
		if end := text[len(text)-size:]; end[passage:] == end[:size-passage] {
			return true
		}
	}
	return false
}
