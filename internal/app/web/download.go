package web

import (
	"bufio"
	"cmp"
	"mime"
	"net/http"

	"github.com/usho/usho/internal/app/results"
)

func (s *server) download(w http.ResponseWriter, r *http.Request) error {
	job, err := s.client.Job(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	filter, err := filterOf(r)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	write, kind := results.JSONLines, "application/x-ndjson"
	format := cmp.Or(r.URL.Query().Get("format"), "jsonl")
	switch format {
	case "jsonl":
	case "csv":
		write, kind = results.CSV, "text/csv; charset=utf-8"
		_, _ = out.WriteRune('\ufeff') // Excel needs it to read UTF-8
	case "xlsx":
		write, kind = results.XLSX, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	default:
		return invalid("format must be jsonl, csv or xlsx")
	}
	attach(w, job.ID+"."+format, kind)
	if err := cmp.Or(write(out, filter.Of(s.client.Results(r.Context(), job.ID))), out.Flush()); err != nil {
		if r.Context().Err() == nil {
			s.Log.Error("a download failed", "job", job.ID, "error", err)
		}
		panic(http.ErrAbortHandler) // so that a part is not taken for the whole
	}
	return nil
}

func attach(w http.ResponseWriter, name, kind string) {
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}
