package main

import "github.com/usho/usho/pkg/team"

var teams = map[string]team.Team{
	"office": {
		Coordinator: team.Agent{Instructions: "Give each part of the task to the worker that it suits, then answer from their results."},
		Workers: map[string]team.Agent{
			"math":      worker("Does arithmetic.", "Use the calculator for all arithmetic.", "calculator"),
			"people":    worker("Knows each employee's city, age and manager.", "Answer from the staff directory.", "find_employee"),
			"reminders": worker("Adds reminders.", "You keep the user's reminders.", "add_reminder"),
			"warehouse": worker("Knows the stock and the price of each item.", "Answer from the warehouse's records.", "get_stock", "get_price"),
			"weather":   worker("Knows today's weather in any city.", "Report the weather.", "get_weather"),
		},
	},
	"travel": {
		Coordinator: team.Agent{Instructions: "You run a travel desk. Use your workers, and answer from their results."},
		Workers: map[string]team.Agent{
			"accountant": worker("Calculates sums, differences, products and quotients.", "Never calculate in your head.", "calculator"),
			"bookings":   worker("Looks up a booking by its code, or cancels it.", "You look after the bookings.", "get_booking", "cancel_booking"),
			"flights":    worker("Tells the status and the gate of a flight.", "Answer from the departures board.", "flight_status"),
			"hotels":     worker("Finds a hotel in a city, with its nightly rate.", "Answer from the hotel guide.", "find_hotel"),
		},
	},
}

func worker(description, instructions string, tools ...string) team.Agent {
	return team.Agent{Description: description, Instructions: instructions, Tools: tools}
}
