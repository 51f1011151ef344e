package models

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

const probeTimeout = 3 * time.Second

// Reachable returns nil if the endpoint of some named model answers without a server error.
// It calls no model and sends no key: a refusal is an answer too. A model that is not set up
// does not count, since its endpoint is of no use.
func (r *Registry) Reachable(ctx context.Context, names []string) error {
	errs := []error{errors.New("no model can be reached")}
	for _, name := range names {
		p, _, err := r.resolve(name)
		if err == nil {
			err = p.probe(ctx)
		}
		if err == nil {
			return nil
		}
		errs = append(errs, fmt.Errorf("%s: %w", name, err))
	}
	return errors.Join(errs...)
}

func (p provider) probe(ctx context.Context) error {
	if p.unusable != nil {
		return p.unusable
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.URL+p.api.probe, nil)
	if err != nil {
		return errors.Unwrap(err) // without the URL, which may hold a password
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	defer resp.Body.Close()
	// 501 comes from a working server that only lacks the path.
	if resp.StatusCode >= http.StatusInternalServerError && resp.StatusCode != http.StatusNotImplemented {
		return fmt.Errorf("HTTP %d", resp.StatusCode)
	}
	return nil
}
