package ollama

import (
	"cmp"
	"context"
	"encoding/json"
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
	cloud    bool
	thinking *types.Thinking // the values that think may have
}

func (t *traits) maxOutput(s llm.Settings) int {
	return cmp.Or(s.MaxOutput, min(t.Context/2, maxPredict))
}

// think is the nearest of the model's values to the settings, or nil for its default.
func (t *traits) think(s llm.Settings) *api.ThinkValue {
	var choices []any
	if s.Thinking != nil && (!*s.Thinking || s.Effort == "") {
		choices = append(choices, *s.Thinking)
	}
	for _, level := range wire.Levels(s) {
		choices = append(choices, level)
	}
	if s.Effort != "" && !wire.ThinkingOff(s) {
		choices = append(choices, true)
	}
	if i := slices.IndexFunc(choices, t.thinking.Supports); i >= 0 {
		return &api.ThinkValue{Value: choices[i]}
	}
	return nil
}

func (m *model) Info(ctx context.Context) (llm.Info, error) {
	t, err := m.traits(ctx)
	if err != nil {
		return llm.Info{}, err
	}
	return t.Info, nil
}

// OnCloud reports whether the model is known to run on Ollama Cloud, which is not free.
func (m *model) OnCloud(ctx context.Context) bool {
	if m.Host() == cloudHost {
		return true
	}
	t, err := m.traits(ctx)
	return err == nil && t.cloud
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
	thinking := show.Thinking
	switch {
	case thinking != nil && len(thinking.Values) > 0: // older servers do not list them
	case !can(types.CapabilityThinking):
		thinking = &types.Thinking{Values: []any{false}}
	case show.Details.Family == "gptoss" || strings.Contains(m.Model, "gpt-oss"):
		thinking = &types.Thinking{Values: []any{"low", "medium", "high"}}
	default:
		thinking = &types.Thinking{Values: []any{false, true}}
	}
	t := &traits{cloud: cloud, thinking: thinking, Info: llm.Info{
		Name:    m.FullName(),
		Context: window,
		Tools:   can(types.CapabilityTools),
		Schema:  !cloud,
		Small:   size > 0 && size < smallBelow,
		Vision:  can(types.CapabilityVision),
	}}
	m.known.Store(t)
	return t, nil
}

// show asks the server about the model. A proxy that serves only chat gives an empty description.
func (m *model) show(ctx context.Context) (*api.ShowResponse, error) {
	ctx, x := m.Begin(ctx, llm.Request{})
	defer time.AfterFunc(showTimeout, func() { x.Fail(llm.FaultOutage, "no answer in %v", showTimeout) }).Stop()
	var show api.ShowResponse
	body, err := m.post(ctx, x, "/api/show", api.ShowRequest{Model: m.Model})
	if err == nil {
		defer body.Close()
		_ = json.NewDecoder(body).Decode(&show) // what can't be read stays unknown
		x.Complete = ctx.Err() == nil
	}
	_, err = x.End(err)
	status, said := wire.Said(err)
	noRoute := status == http.StatusNotFound && !strings.Contains(said, "model") ||
		status != 0 && llm.FaultOf(err) == llm.FaultRequest
	if err != nil && !noRoute {
		return nil, err
	}
	return &show, nil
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
