suite: late
instructions: You are the assistant in the harbour office at Gullswallow Quay Marina. Staff bring you questions and jobs. Have your workers deal with them, then give the outcome.
workers:
  moorings: {description: "Keeps the register of boats (length, draught, keeper, home berth) and knows which boat is lying in a berth today.", instructions: Go by the boat register and today's pontoon walk., tools: [boat_register, berth_occupant]}
  watch: {description: "Has the daytime high water, its time and height, for each day of this week.", instructions: Quote the harbour's own tide table., tools: [tide_table]}
  dues: {description: "Knows the marina's charges for services, and how much electricity each berth has used this quarter.", instructions: Use the tariff and the meters for every figure., tools: [tariff, read_meter]}
  yard: {description: "Looks up boatyard jobs by number, and orders the hoist to lift a boat out.", instructions: You run the boatyard's job sheets and its hoist., tools: [yard_job, order_lift_out]}
  sums: {description: Works out totals and other calculations., instructions: Get each result from the calculator., tools: [calculator]}
tools:
  - name: boat_register
    description: A boat's entry in the register, with its length, draught, keeper and home berth.
    parameters: [{name: boat, description: "The name of the boat, with nothing added"}]
    records:
      saucy turnip: &turnip '{"length_m": 11.4, "draught_m": 1.85, "keeper": "Odo Snagglewort", "home_berth": "A7"}'
      the saucy turnip: *turnip
      velvet herring: &herring '{"length_m": 13.5, "draught_m": 2.15, "keeper": "Perpetua Limpetshaw", "home_berth": "C12"}'
      the velvet herring: *herring
      dozy kraken: &kraken '{"length_m": 8.7, "draught_m": 1.25, "keeper": "Barnaby Wrackenfuddle", "home_berth": "B4"}'
      the dozy kraken: *kraken
      moonpudding: &moonpudding '{"length_m": 9.6, "draught_m": 1.45, "keeper": "Isolde Cocklethrum", "home_berth": "B9"}'
      the moonpudding: *moonpudding
      moon pudding: *moonpudding
  - name: berth_occupant
    description: The name of the boat that is lying in a berth today.
    parameters: [{name: berth, description: "The berth's letter and number, such as D2"}]
    records:
      a7: &in_a7 Saucy Turnip
      a 7: *in_a7
      a-7: *in_a7
      berth a7: *in_a7
      b4: &in_b4 Dozy Kraken
      b 4: *in_b4
      b-4: *in_b4
      berth b4: *in_b4
      b9: &in_b9 Moonpudding
      b 9: *in_b9
      b-9: *in_b9
      berth b9: *in_b9
      c12: &in_c12 Velvet Herring
      c 12: *in_c12
      c-12: *in_c12
      berth c12: *in_c12
  - name: tide_table
    description: The time and height of the daytime high water on a day of this week.
    parameters: [{name: day, description: The name of the weekday}]
    records:
      monday: &mon High water is at 07:08, height 4.1 metres.
      mon: *mon
      this monday: *mon
      tuesday: &tue High water is at 07:56, height 4.3 metres.
      tue: *tue
      this tuesday: *tue
      wednesday: &wed High water is at 08:43, height 4.6 metres.
      wed: *wed
      this wednesday: *wed
      thursday: &thu High water is at 09:27, height 4.9 metres.
      thu: *thu
      thur: *thu
      this thursday: *thu
      friday: &fri High water is at 10:14, height 5.2 metres.
      fri: *fri
      this friday: *fri
      saturday: &sat High water is at 10:58, height 5.4 metres.
      sat: *sat
      this saturday: *sat
      sunday: &sun High water is at 11:39, height 5.3 metres.
      sun: *sun
      this sunday: *sun
  - name: tariff
    description: What the marina charges for a service.
    parameters: [{name: service, enum: [visitor berth, winter storage, lift-out, slipway, electricity]}]
    records:
      visitor berth: &visitor 3.65 pounds per metre of boat length, per night.
      visitor_berth: *visitor
      visitor berthing: *visitor
      visitor mooring: *visitor
      visitor: *visitor
      winter storage: &storage 68 pounds per metre of boat length, for the whole winter.
      winter_storage: *storage
      storage: *storage
      lift-out: &lift 187 pounds a lift, for a boat of any size.
      lift out: *lift
      lift_out: *lift
      liftout: *lift
      lift: *lift
      hoist: *lift
      slipway: &slipway 23 pounds a launch.
      slipway launch: *slipway
      slip: *slipway
      launch: *slipway
      electricity: &electricity 0.42 pounds per kWh.
      electric: *electricity
      shore power: *electricity
      power: *electricity
  - name: read_meter
    description: The electricity that a berth has used this quarter.
    parameters: [{name: berth, description: "The berth's letter and number, such as D2"}]
    records:
      a7: &used_a7 317 kWh
      a 7: *used_a7
      a-7: *used_a7
      berth a7: *used_a7
      b4: &used_b4 264 kWh
      b 4: *used_b4
      b-4: *used_b4
      berth b4: *used_b4
      b9: &used_b9 139 kWh
      b 9: *used_b9
      b-9: *used_b9
      berth b9: *used_b9
      c12: &used_c12 583 kWh
      c 12: *used_c12
      c-12: *used_c12
      berth c12: *used_c12
  - name: yard_job
    description: A boatyard job sheet, with the boat, the work, the fitter and the quote.
    parameters: [{name: job, description: The job number}]
    records:
      "6021": &job_6021 '{"boat": "Moonpudding", "work": "replace the rudder bearing", "fitter": "Tam Oakumby", "quote_pounds": 645}'
      "#6021": *job_6021
      job 6021: *job_6021
      "job #6021": *job_6021
      "6034": &job_6034 '{"boat": "Dozy Kraken", "work": "renew the keel bolts", "fitter": "Nessa Bilgewhistle", "quote_pounds": 1370}'
      "#6034": *job_6034
      job 6034: *job_6034
      "job #6034": *job_6034
      "6047": &job_6047 '{"boat": "Saucy Turnip", "work": "repitch the propeller", "fitter": "Wilf Grommetsby", "quote_pounds": 492}'
      "#6047": *job_6047
      job 6047: *job_6047
      "job #6047": *job_6047
  - name: order_lift_out
    description: Order the hoist to lift a boat out of the water on a given day.
    parameters: [{name: boat, description: The name of the boat}, {name: day, description: The name of the weekday}]
    confirms: The lift-out is on the hoist list.
tasks:
  - {kind: chain, task: "The boat in B9 has a halyard banging and the neighbours are complaining. Who's her keeper?", want: ['Cocklethrum']}
  - {kind: parts, task: "For the board by the gate I need Saturday's high water time and what we charge to use the slipway.", want: ['10[:.]?58(?:am)?', '23']}
  - {kind: parts, task: "Velvet Herring needs lifting out on Wednesday, can you order that? Also, which fitter has job 6034?", want: ['Nessa|Bilgewhistle'], effects: ['order_lift_out.*Velvet Herring.*Wed']}
  - {kind: chain, task: "Velvet Herring's keeper has emailed asking what winter storage would come to for her. Can you get me the total?", want: ['918']}
  - {kind: parts, task: "can I have this quarter's electric usage for A7 and for B4 please, and the quote on yard job 6021", want: ['317', '264', '645']}
  - {kind: none, task: "Mind's gone blank and I'm about to spell something over the radio. What's Q in the phonetic alphabet?", want: ['Qu[eé]bec']}
  - {kind: chain, task: "The yard can't start job 6047 until the boat's ashore. Order her a lift-out for Friday and tell me which boat it is so I can put a tag on her.", want: ['Saucy\sTurnip'], effects: ['order_lift_out.*Saucy Turnip.*Fri']}
  - {kind: parts, task: "The dredging contractor rang with a couple of questions. What's Dozy Kraken's draught, and how high is the tide on Thursday?", want: ['1\.25(?:m)?', '4\.90?(?:m)?']}
  - {kind: chain, task: "Moonpudding's been sold, so I'm closing off her account. How many kWh has her home berth used this quarter?", want: ['139']}
  - {kind: parts, task: "Just writing up the handover note. Which boat is lying in C12 today? And the diesel tank had 4350 litres this morning and we've sold 1687, so what should be left?", want: ['Velvet\sHerring', '2663']}
