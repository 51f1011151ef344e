package caller

import "slices"

// Question is the error of a call that can't go on without a person's answer. Its run parks, and
// the call is made again once there is one.
type Question struct {
	Text    string
	Options []string
}

func (q *Question) Error() string { return "nobody can be asked here: " + q.Text }

// Answer is what a person said to one of a call's questions.
type Answer struct {
	Question, Text string
	Declined       bool // and then Text may say why
}

// Ask returns the answer to a question, or else a [*Question] for the call to return.
func (r *Run) Ask(question string, options []string) (Answer, error) {
	if i := slices.IndexFunc(r.Answers, func(a Answer) bool { return a.Question == question }); i >= 0 {
		return r.Answers[i], nil
	}
	return Answer{}, &Question{question, options}
}
