package guide_test

import "testing"

func TestARateIsNotAddedOrLeftOut(t *testing.T) {
	right := calc(408, 17, "multiply")
	for task, wrong := range map[string]string{
		"What do 408 bolts cost at 17 cents each?":                         calc(408, 17, "add"),
		"We have 408 bolts. They weigh 17g apiece. What is that in all?":   calc(408, 17, "subtract"),
		"A hole takes 17 seconds per bolt." + earlier + "408 bolts, bin 9": calc(408, 9, "multiply"),
	} {
		s := calculating(small, form(wrong), form(right))
		s.Subtask = true
		s.play(t, task)
		s.wantRan(t, right)
		s.wantPinned(t, 1, right, wrong)
		s.wantPinned(t, 1, calc(408, 17, "divide"), calc(408, 17, "add"))
	}
}

func TestARateMayBeAddedToWhereTheTaskSaysSo(t *testing.T) {
	right := calc(408, 17, "add")
	for _, task := range []string{
		"What is rent at 408 a week with water at 17 a week?",
		"What is a rent of 408 a week if it goes up 17?",
		"Add 17 to the rent of 408 a week.",
		"I have 408 apples and a friend gives me 17, so how many?",
		"What is the count with 408 bolts in a box and 17 loose?",
		"The count is 408. Include a further 17.",
	} {
		s := calculating(small, form(right))
		s.Subtask = true
		s.play(t, task)
		s.wantRan(t, right)
	}
}
