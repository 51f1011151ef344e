package guide

import (
	"context"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/salvage"
)

// mend gives a plan a step for each part of the task, and no step for what the task only states.
func (g *guide) mend(ctx context.Context, plan []step) (mended []step, err error) {
	var work string
	for _, s := range plan {
		work = lines(work, s.Task, s.EachFile, s.EachRow)
	}
	asked := request(g.task)
	switch rest, sure := leftover(asked, work); {
	case !sure || rest == strings.TrimSpace(asked):
	case isPremise(rest) && slices.ContainsFunc(plan, g.isSum):
		plan = append(plan, step{Task: rest, Worker: generalist.Name})
	case isPremise(rest) && slices.ContainsFunc(g.workers(), calculates): // its figure is handed on once there is a result
	default:
		g.note("planned a part that was left out: %s", shorten(rest))
		if plan, err = g.extend(ctx, plan, rest); err != nil {
			return nil, err
		}
	}
	plan = g.foldPremises(plan)
	if len(plan) == 1 && len(g.earlier) == 0 && !plan[0].fansOut() {
		plan[0].Task = g.task // a retelling could only lose something
	} else if pasted := g.task[len(asked):]; !plan[0].fansOut() && !strings.Contains(work, strings.Trim(pasted, ": \n")) {
		plan[0].Task = strings.TrimRight(plan[0].Task, ".:") + pasted
	}
	for _, s := range plan {
		mended = append(mended, s)
		if at := nextQuestion.FindStringSubmatchIndex(request(s.Task)); at != nil && inquiry.MatchString(s.Task) && !s.fansOut() && isShort(s.Task) {
			g.note("planned a second question apart: %s", shorten(s.Task[at[2]:]))
			n := len(mended)
			if mended, err = g.extend(ctx, mended, s.Task[at[2]:]); err != nil {
				return nil, err
			}
			if len(mended) > n {
				mended[n-1].Task = s.Task[:at[0]] + "?"
			}
		}
	}
	return mended, nil
}

// extend adds the steps for one more part of the task.
func (g *guide) extend(ctx context.Context, plan []step, part string) ([]step, error) {
	more, _, err := g.steps(ctx, part)
	if err != nil && llm.FaultOf(err) != llm.FaultMalformed {
		return nil, err
	}
	var work string
	for _, s := range more {
		work = lines(work, s.Task)
	}
	lost := len(invented(part, work)) > 0
	sum := slices.IndexFunc(more, func(s step) bool { return !s.fansOut() && arithmetic.MatchString(s.Task) })
	if lost && sum >= 0 {
		// The plan may have that sum already, and have lost only its figures.
		if i := slices.IndexFunc(plan, func(p step) bool { return p.Task == more[sum].Task }); i >= 0 && len(more) == 1 {
			plan[i].Task = part + " " + plan[i].Task
			return plan, nil
		}
		more[sum].Task = part + " " + more[sum].Task
	}
	if len(more) == 1 && !more[0].fansOut() && (inquiry.MatchString(part) || lost) {
		more[0].Task = part
	}
	for _, s := range more {
		w, _ := salvage.Tool(g.req.Tools, s.Worker)
		i := slices.IndexFunc(plan, func(p step) bool { return p.Worker == s.Worker && !p.fansOut() })
		switch {
		case slices.Contains(plan, s):
		case i >= 0 && len(more) == 1 && mayChange(w) && !s.fansOut() && !inquiry.MatchString(part):
			plan[i].Task += " " + part // it may be a detail of that change, and not another
		default:
			plan = append(plan, s)
		}
	}
	return plan, nil
}

func isPremise(text string) bool {
	return isShort(text) && statement.MatchString(text) && !wish.MatchString(text) && !inquiry.MatchString(text) && !arithmetic.MatchString(text)
}

func (g *guide) isSum(s step) bool {
	w, _ := salvage.Tool(g.req.Tools, s.Worker)
	return isCalculator(w) || calculates(w) && arithmetic.MatchString(s.Task)
}

// foldPremises moves the figures that the task states into the step that works with figures.
func (g *guide) foldPremises(plan []step) []step {
	i := slices.IndexFunc(plan, g.isSum)
	if i < 0 {
		return plan
	}
	stated := func(s step) bool { return s.Worker == generalist.Name && isPremise(s.Task) }
	for _, s := range slices.Backward(plan) {
		if stated(s) {
			plan[i].Task = s.Task + " " + plan[i].Task
		}
	}
	return slices.DeleteFunc(plan, stated)
}
