package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/usho/usho/pkg/tool"
)

// world holds the made-up records that the tasks ask about, and notes what a run changes.
type world struct {
	mu      sync.Mutex
	effects []string
}

func (w *world) tools() []tool.Tool {
	return []tool.Tool{
		lookup("get_stock", "How many of an item are in stock.", "item", map[string]string{
			"bolt": "408", "nut": "153", "washer": "1260", "hinge": "74", "valve": "86",
		}),
		lookup("get_price", "The price of one item.", "item", map[string]string{
			"bolt": "3 dollars", "nut": "2 dollars", "washer": "1 dollar", "hinge": "7 dollars", "valve": "45 dollars",
		}),
		lookup("get_weather", "Today's weather in a city.", "city", map[string]string{
			"lima": "19 C, cloudy", "oslo": "-3 C, snow", "cairo": "34 C, sunny", "osaka": "23 C, rain", "london": "11 C, fog",
		}),
		lookup("find_employee", "An employee's city, age and manager.", "name", map[string]string{
			"ana":   `{"city": "Lima", "age": 31, "manager": "Tomas"}`,
			"tomas": `{"city": "Oslo", "age": 52, "manager": "Marta"}`,
			"kenji": `{"city": "Osaka", "age": 29, "manager": "Priya"}`,
			"priya": `{"city": "Cairo", "age": 38, "manager": "Marta"}`,
			"marta": `{"city": "London", "age": 47, "manager": null}`,
		}),
		w.change("add_reminder", "Add a reminder.", "text", "Reminder added."),

		lookup("flight_status", "The status and the gate of a flight.", "flight_number", map[string]string{
			"lh454": "delayed by 40 minutes, gate B31", "ba117": "on time, gate A12", "af682": "boarding, gate C7",
		}),
		lookup("find_hotel", "A hotel in a city, and its rate.", "city", map[string]string{
			"porto": "Casa Ribeira, 92 euros a night", "vienna": "Hotel Linde, 164 euros a night", "denver": "Summit Inn, 138 euros a night",
		}),
		lookup("get_booking", "The details of a booking.", "code", map[string]string{
			"k7q2": "passenger: Lindqvist\nflight: LH454\ndestination: Vienna",
			"m4x9": "passenger: Okafor\nflight: BA117\ndestination: Denver",
		}),
		w.change("cancel_booking", "Cancel a booking.", "code", "cancelled"),
	}
}

// lookup finds a record by its key, in any case, singular or plural.
func lookup(name, description, parameter string, records map[string]string) tool.Tool {
	return oneString(name, description, parameter, tool.Read, func(key string) (string, error) {
		lower := strings.ToLower(strings.TrimSpace(key))
		for _, k := range []string{lower, strings.TrimSuffix(lower, "s")} {
			if record, ok := records[k]; ok {
				return record, nil
			}
		}
		return "", fmt.Errorf("no record of %q", key)
	})
}

func (w *world) change(name, description, parameter, result string) tool.Tool {
	return oneString(name, description, parameter, tool.Write, func(value string) (string, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.effects = append(w.effects, name+" "+value)
		return result, nil
	})
}

func oneString(name, description, parameter string, effect tool.Effect, run func(string) (string, error)) tool.Tool {
	return tool.Tool{
		Name: name, Description: description, Effect: effect,
		Parameters: fmt.Appendf(nil, `{"type":"object","properties":{%q:{"type":"string"}},"required":[%[1]q]}`, parameter),
		Run: func(_ context.Context, raw json.RawMessage) (string, error) {
			var args map[string]any
			if err := json.Unmarshal(raw, &args); err != nil {
				return "", err
			}
			value, ok := args[parameter].(string)
			if !ok {
				return "", fmt.Errorf("%s must be a string", parameter)
			}
			return run(value)
		},
	}
}
