package web

import (
	"net/http"
	"net/url"

	"github.com/usho/usho"
	"github.com/usho/usho/pkg/team"
)

const (
	firstRun     = "r"
	maxApprovals = 20 // on a page at once
)

func (s *server) jobsPage(w http.ResponseWriter, r *http.Request) error {
	list, err := s.findJobs(r)
	if err != nil {
		return err
	}
	return s.render(w, http.StatusOK, "jobs", struct {
		frame
		jobList
		Query    url.Values
		Statuses []usho.Status
		Team     *team.Team
		TeamName string
	}{frame{"Jobs", "jobs", slowRefresh}, list, r.URL.Query(), statuses, s.Teams[0].Team, s.Teams[0].Team.Name()})
}

// runView is a run with those below it. A job's page shows its first.
type runView struct {
	frame
	Job        usho.Job
	Run        usho.Run
	Going      bool
	Approvals  []usho.Approval
	Tree       tree
	Transcript transcript
}

func (s *server) view(r *http.Request, run string) (v runView, err error) {
	if v.Job, err = s.client.Job(r.Context(), r.PathValue("id")); err != nil {
		return v, err
	}
	if v.Run, err = s.client.Inspect(r.Context(), v.Job.ID, run); err != nil {
		return v, err
	}
	v.frame = frame{Title: v.Run.Task, Section: "jobs"}
	if v.Going = going(v.Job.Status); v.Going {
		v.Refresh = fastRefresh
	} else if v.Job.Resumable {
		v.Refresh = slowRefresh
	}
	for _, a := range v.Job.Approvals {
		if len(v.Approvals) < maxApprovals && (run == firstRun || a.Run == run) {
			v.Approvals = append(v.Approvals, a)
		}
	}
	v.Tree, err = s.tree(r, v.Job, v.Run)
	return v, err
}

func (s *server) jobPage(w http.ResponseWriter, r *http.Request) error {
	v, err := s.view(r, firstRun)
	if err != nil {
		return err
	}
	v.Title = v.Job.Task
	return s.render(w, http.StatusOK, "job", v)
}

func (s *server) runPage(w http.ResponseWriter, r *http.Request) error {
	v, err := s.view(r, r.PathValue("run"))
	if err != nil {
		return err
	}
	for e, err := range s.client.Watch(r.Context(), v.Job.ID, usho.WatchOptions{Run: v.Run.ID}) {
		if err != nil {
			return err
		}
		v.Transcript.add(e)
	}
	return s.render(w, http.StatusOK, "run", v)
}

func (s *server) workersPage(w http.ResponseWriter, r *http.Request) error {
	c, err := s.cluster(r.Context())
	if err != nil {
		return err
	}
	capacity := map[string]int{}
	for _, worker := range c.Workers {
		for _, p := range worker.Pools {
			capacity[p.Pool] += p.Slots
		}
	}
	return s.render(w, http.StatusOK, "workers", struct {
		frame
		cluster
		Capacity map[string]int
	}{frame{"Workers", "workers", fastRefresh}, c, capacity})
}
