suite: direct
undeclared: true
workers:
  workshop: {description: Repair jobs and their status., instructions: You keep the job cards., tools: [get_job, set_job_status]}
  stores: {description: "Spare parts: prices, stock and orders.", instructions: You run the parts store., tools: [look_up_part, order_part]}
  reception: {description: Knows the customers' cars and texts the customers., instructions: You work at the reception., tools: [get_vehicle, text_customer]}
  estimator: {description: Knows the labour rates and works out costs., instructions: You prepare estimates., tools: [labour_rate, calculator]}
tools:
  - name: get_job
    description: Read a job card.
    parameters: [{name: job_id, type: integer, description: The number on the job card}]
    records:
      "218": '{"plate": "KD52", "work": "replace alternator", "mechanic": "Radomir", "bay": 3}'
      "264": '{"plate": "TW87", "work": "replace radiator", "mechanic": "Ximena", "bay": 1}'
      "305": '{"plate": "PL36", "work": "replace water pump", "mechanic": "Tobiah", "bay": 4}'
  - name: set_job_status
    description: Change the status of a job.
    parameters: [{name: job_id, type: integer}, {name: status, enum: [waiting, started, finished]}]
    confirms: '{"updated": true}'
  - name: look_up_part
    description: The price of a spare part, and how many are in stock.
    parameters: [{name: part, description: "The name of the part, e.g. fan belt"}]
    records:
      alternator: 247 dollars each, 6 in stock
      radiator: 183 dollars each, 2 in stock
      water pump: 96 dollars each, 11 in stock
      spark plug: 14 dollars each, 73 in stock
      oil filter: 9 dollars each, 41 in stock
      fan belt: 31 dollars each, 8 in stock
      water_pump: 96 dollars each, 11 in stock
      spark_plug: 14 dollars each, 73 in stock
      oil_filter: 9 dollars each, 41 in stock
  - name: order_part
    description: Order a part from the supplier.
    parameters: [{name: part}, {name: quantity, type: integer}]
    confirms: Order placed.
  - name: get_vehicle
    description: The owner and the mileage of a car.
    parameters: [{name: plate}]
    records:
      kd52: "owner: Annika\nmileage: 84310"
      kd 52: "owner: Annika\nmileage: 84310"
      tw87: "owner: Lucan\nmileage: 126775"
      tw 87: "owner: Lucan\nmileage: 126775"
      pl36: "owner: Noor\nmileage: 47092"
      pl 36: "owner: Noor\nmileage: 47092"
  - name: text_customer
    description: Send a text message to a customer.
    parameters: [{name: customer, description: The customer's first name}, {name: message}]
    confirms: delivered
  - name: labour_rate
    description: The hourly rate in dollars for a type of work.
    parameters: [{name: type, enum: [mechanical, electrical, bodywork]}]
    records: {mechanical: "88", electrical: "112", bodywork: "79"}
tasks:
  - {kind: parts, task: "What do we charge per hour for bodywork, and how many spark plugs have we got left?", want: ["79", "73"]}
  - {kind: parts, task: "Mark job 264 as finished and order 12 oil filters.", effects: ["set_job_status 264 finished", "order_part oil.?filters? 12$"]}
  - {kind: parts, task: "I need the mileage on PL36 for the service book. Oh, and which mechanic is on job 218?", want: ["47092", "Radomir"]}
  - {kind: parts, task: "Can you text Annika that we close early on Friday? And I need the price of a radiator.", want: ["183"], effects: ["text_customer Annika (?s:.*)Friday"]}
  - {kind: parts, task: "Owner of TW87, price of a water pump, hourly rate for mechanical work. Thanks.", want: ["Lucan", "96", "88"]}
  - {kind: chain, task: "What would 7 hours of electrical work come to?", want: ["784"]}
  - {kind: chain, task: "Pull up job 264 to get the plate, and use that to find the car's mileage.", want: ["126775"]}
  - {kind: chain, task: "Let the owner of PL36 know their car is ready to collect.", effects: ["text_customer Noor (?s:.*)(ready|collect)"]}
  - {kind: chain, task: "Check which part is being replaced on job 218, then tell me what that part costs.", want: ["247"]}
  - {kind: none, task: "Quick one: what colour is the traffic light that means stop?", want: ["red"]}
