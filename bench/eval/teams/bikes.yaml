suite: unseen
workers:
  fleet: {description: Knows where each bike is and who has it., tools: [find_bike]}
  prices: {description: Knows the daily hire prices., tools: [daily_price]}
  desk: {description: Looks up members and sends them messages., tools: [member_phone, send_message]}
  math: {description: Does arithmetic., tools: [calculator]}
tools:
  - name: find_bike
    description: The station and the rider of a bike.
    parameters: [{name: number, type: integer}]
    records:
      "41": '{"station": "Millgate", "rider": "Orsolya"}'
      "58": '{"station": "Fenwick", "rider": "Kwabena"}'
      "73": '{"station": "Larkhill", "rider": "Teodor"}'
  - name: daily_price
    description: The price in euros of hiring a kind of bike for one day.
    parameters: [{name: kind}]
    records: {tandem: &tandem "37", tandem bike: *tandem, cargo: &cargo "44", cargo bike: *cargo, racer: &racer "29", racer bike: *racer}
  - name: member_phone
    description: The phone number of a member.
    parameters: [{name: name}]
    records: {orsolya: "5550172", kwabena: "5550148", teodor: "5550193"}
  - name: send_message
    description: Send a message to a member.
    parameters: [{name: name}, {name: text}]
    confirms: Sent.
tasks:
  - {kind: one, task: "Which station is bike 58 at?", want: [Fenwick]}
  - {kind: parts, task: "How much is a tandem for a day, and what is Teodor's phone number?", want: ["37", "5550193"]}
  - {kind: chain, task: "What does a cargo bike cost for 6 days?", want: ["264"]}
  - {kind: chain, task: "I need the phone number of whoever is riding bike 41.", want: ["5550172"]}
  - {kind: parts, task: "Tell Kwabena that his helmet has been found. Also, where is bike 73?", want: [Larkhill], effects: ["send_message Kwabena (?s:.*)helmet"]}
  - {kind: none, task: "How many wheels does a tricycle have?", want: ["3|three"]}
  - {kind: chain, task: "Send the rider of bike 73 a message that we close at noon.", effects: ["send_message Teodor (?s:.*)(noon|12)"]}
  - {kind: parts, task: "Who has bike 41 and who has bike 58?", want: [Orsolya, Kwabena]}
  - {kind: chain, task: "How much more per day is a cargo bike than a racer?", want: ["15"]}
  - {kind: parts, task: "Work out 318 times 27, and give me the daily price of a racer.", want: ["8586", "29"]}
