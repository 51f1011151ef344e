suite: direct
instructions: You run a travel desk. Use your workers, and answer from their results.
workers:
  accountant: {description: "Calculates sums, differences, products and quotients.", instructions: Never calculate in your head., tools: [calculator]}
  bookings: {description: "Looks up a booking by its code, or cancels it.", instructions: You look after the bookings., tools: [get_booking, cancel_booking]}
  flights: {description: Tells the status and the gate of a flight., instructions: Answer from the departures board., tools: [flight_status]}
  hotels: {description: "Finds a hotel in a city, with its nightly rate.", instructions: Answer from the hotel guide., tools: [find_hotel]}
tools:
  - name: flight_status
    description: The status and the gate of a flight.
    parameters: [{name: flight_number}]
    records: {lh454: "delayed by 40 minutes, gate B31", ba117: "on time, gate A12", af682: "boarding, gate C7"}
  - name: find_hotel
    description: A hotel in a city, and its rate.
    parameters: [{name: city}]
    records: {porto: "Casa Ribeira, 92 euros a night", vienna: "Hotel Linde, 164 euros a night", denver: "Summit Inn, 138 euros a night"}
  - name: get_booking
    description: The details of a booking.
    parameters: [{name: code}]
    records:
      k7q2: "passenger: Lindqvist\nflight: LH454\ndestination: Vienna"
      m4x9: "passenger: Okafor\nflight: BA117\ndestination: Denver"
  - name: cancel_booking
    description: Cancel a booking.
    parameters: [{name: code}]
    confirms: cancelled
tasks:
  - {kind: parts, task: "Is flight LH454 on time, and where can I stay in Porto?", want: ["delayed", "Ribeira"]}
  - {kind: parts, task: "Cancel booking K7Q2 and tell me the gate for flight BA117.", want: ["A12"], effects: ["cancel_booking.*K7Q2"]}
  - {kind: parts, task: "Whose booking is M4X9? Separately, what is 2380 divided by 14?", want: ["Okafor", "170"]}
  - {kind: parts, task: "Compare the nightly rates of the hotels in Vienna and Porto.", want: ["164", "92"]}
  - {kind: parts, task: "My colleague is on AF682. Which gate should she go to? We also need a hotel in Denver.", want: ["C7", "Summit"]}
  - {kind: chain, task: "Look up booking K7Q2, then check the status of its flight.", want: ["delayed"]}
  - {kind: chain, task: "Find the hotel rate in Vienna and calculate the cost of 13 nights.", want: ["2132"]}
  - {kind: chain, task: "Find a hotel at the destination of booking M4X9.", want: ["Summit"]}
  - {kind: chain, task: "Take 315 off 1240. After that, divide what is left by 25.", want: ["37"]}
  - {kind: none, task: "Which ocean lies between Europe and America, and what is the capital of Italy?", want: ["Atlantic", "Rome"]}
