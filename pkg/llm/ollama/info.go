package ollama

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ollama/ollama/api"
	types "github.com/ollama/ollama/types/model"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/wire"
)

const (
	// smallBelow is the parameter count under which a model's native calls are not trusted.
	smallBelow = 3e9
	// showTimeout can be short, because describing a model does not load it.
	showTimeout = 30 * time.Second
)

type traits struct {
	llm.Info
	thinks bool
}

func (m *model) Info(ctx context.Context) (llm.Info, error) {
	t, err := m.traits(ctx)
	if err != nil {
		return llm.Info{}, err
	}
	return t.Info, nil
}

func (m *model) traits(ctx context.Context) (*traits, error) {
	if t := m.known.Load(); t != nil {
		return t, nil
	}
	show, err := m.show(ctx)
	if err != nil {
		return nil, err
	}
	can := func(c types.Capability) bool {
		return len(show.Capabilities) == 0 || slices.Contains(show.Capabilities, c)
	}
	cloud := show.RemoteHost != "" || m.Host() == cloudHost
	trained, size := trainedLength(show), parameterCount(show)
	window := cmp.Or(m.Context, defaultContext)
	if trained > 0 && (trained < window || cloud && m.Context == 0) {
		window = trained
	}
	t := &traits{thinks: can(types.CapabilityThinking), Info: llm.Info{
		Name:    m.FullName(),
		Context: window,
		Tools:   can(types.CapabilityTools),
		Schema:  !cloud,
		Small:   size > 0 && size < smallBelow,
	}}
	m.known.Store(t)
	return t, nil
}

// show asks the server about the model. A proxy that serves only chat gives an empty description.
func (m *model) show(ctx context.Context) (*api.ShowResponse, error) {
	ctx, x := m.Begin(ctx, llm.Request{})
	defer time.AfterFunc(showTimeout, func() { x.Fail(llm.FaultOutage, "no answer in %v", showTimeout) }).Stop()
	client, err := m.client(x)
	var show *api.ShowResponse
	if err == nil {
		show, err = client.Show(ctx, &api.ShowRequest{Model: m.Model})
		if ctx.Err() == nil { // the exchange went well, whatever the SDK made of the body
			x.Complete, err = true, nil
		}
	}
	_, err = x.End(err)
	status, said := wire.Said(err)
	noRoute := status == http.StatusNotFound && !strings.Contains(said, "model") ||
		status != 0 && llm.FaultOf(err) == llm.FaultRequest
	if err != nil && !noRoute {
		return nil, err
	}
	return cmp.Or(show, &api.ShowResponse{}), nil
}

func trainedLength(show *api.ShowResponse) int {
	n, _ := show.ModelInfo[fmt.Sprint(show.ModelInfo["general.architecture"], ".context_length")].(float64)
	return cmp.Or(int(n), show.Details.ContextLength)
}

// parameterCount is zero when the server does not tell.
func parameterCount(show *api.ShowResponse) float64 {
	if n, _ := show.ModelInfo["general.parameter_count"].(float64); n > 0 {
		return n
	}
	size := strings.NewReplacer("K", "e3", "M", "e6", "B", "e9", "T", "e12").Replace(show.Details.ParameterSize)
	n, _ := strconv.ParseFloat(size, 64)
	return n
}
