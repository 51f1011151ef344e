suite: direct
instructions: Give each part of the task to the worker that it suits, then answer from their results.
workers:
  math: {description: Does arithmetic., instructions: Use the calculator for all arithmetic., tools: [calculator]}
  people: {description: "Knows each employee's city, age and manager.", instructions: Answer from the staff directory., tools: [find_employee]}
  reminders: {description: Adds reminders., instructions: You keep the user's reminders., tools: [add_reminder]}
  warehouse: {description: Knows the stock and the price of each item., instructions: Answer from the warehouse's records., tools: [get_stock, get_price]}
  weather: {description: Knows today's weather in any city., instructions: Report the weather., tools: [get_weather]}
tools:
  - name: get_stock
    description: How many of an item are in stock.
    parameters: [{name: item}]
    records: {bolt: "408", nut: "153", washer: "1260", hinge: "74", valve: "86"}
  - name: get_price
    description: The price of one item.
    parameters: [{name: item}]
    records: {bolt: 3 dollars, nut: 2 dollars, washer: 1 dollar, hinge: 7 dollars, valve: 45 dollars}
  - name: get_weather
    description: Today's weather in a city.
    parameters: [{name: city}]
    records: {lima: "19 C, cloudy", oslo: "-3 C, snow", cairo: "34 C, sunny", osaka: "23 C, rain", london: "11 C, fog"}
  - name: find_employee
    description: An employee's city, age and manager.
    parameters: [{name: name}]
    records:
      ana: '{"city": "Lima", "age": 31, "manager": "Tomas"}'
      tomas: '{"city": "Oslo", "age": 52, "manager": "Marta"}'
      kenji: '{"city": "Osaka", "age": 29, "manager": "Priya"}'
      priya: '{"city": "Cairo", "age": 38, "manager": "Marta"}'
      marta: '{"city": "London", "age": 47, "manager": null}'
  - name: add_reminder
    description: Add a reminder.
    parameters: [{name: text}]
    confirms: Reminder added.
tasks:
  - {kind: parts, task: "How many bolts are in stock, and what is the weather in Lima?", want: ["408", "19"]}
  - {kind: parts, task: "Work out 4821 times 377, and add a reminder to call the bank.", want: ["1817517"], effects: ["add_reminder.*bank"]}
  - {kind: parts, task: "Who is Priya's manager? Also, what does a hinge cost?", want: ["Marta", "7"]}
  - {kind: parts, task: "I need the weather for Oslo and for Cairo.", want: ["-3", "34"]}
  - {kind: parts, task: "Tell me how old Tomas is and divide 9144 by 12.", want: ["52", "762"]}
  - {kind: parts, task: "Check the stock of washers, check the weather in Osaka, and remind me to water the plants.", want: ["1260", "23"], effects: ["add_reminder.*plants"]}
  - {kind: parts, task: "What is 90210 minus 1729? Which city does Ana work in?", want: ["88481", "Lima"]}
  - {kind: parts, task: "Give me the price of a valve and the number of nuts in stock.", want: ["45", "153"]}
  - {kind: parts, task: "Set two reminders: one to renew the lease, and one to order toner.", effects: ["add_reminder.*lease", "add_reminder.*toner"]}
  - {kind: parts, task: "Good morning! I fly to Cairo today. What's the weather like? And how many valves do we have left?", want: ["34", "86"]}
  - {kind: parts, task: "Add 7568 and 2947. Multiply 63 by 58.", want: ["10515", "3654"]}
  - {kind: parts, task: "Please find out Kenji's age, Ana's manager and the price of a bolt.", want: ["29", "Tomas", "3"]}
  - {kind: parts, task: "Is it raining in Osaka? Remind me to book the meeting room.", want: ["rain|raining|rainy"], effects: ["add_reminder.*meeting room"]}
  - {kind: parts, task: "For the weekly report I need:\n- the stock of hinges\n- the temperature in Oslo\n- 15.5 * 24", want: ["74", "-3", "372"]}
  - {kind: parts, task: "How many sprockets are in stock, and how old is Marta?", want: ["47", "no|not|unknown|cannot|can't|don't"]}
  - {kind: parts, task: "what's 1001 x 999, plus where does kenji work", want: ["999999", "Osaka"]}
  - {kind: chain, task: "Find out how many bolts are in stock, then multiply that by 17.", want: ["6936"]}
  - {kind: chain, task: "Which city does Kenji work in, and what is the weather there?", want: ["Osaka", "23"]}
  - {kind: chain, task: "What is the weather in the city where Tomas works?", want: ["-3"]}
  - {kind: chain, task: "Look up the price of a valve and work out what 38 valves cost.", want: ["1710"]}
  - {kind: chain, task: "Multiply 214 by 36, then subtract 999 from the result.", want: ["6705"]}
  - {kind: chain, task: "Find Ana's manager, and add a reminder to phone that person.", effects: ["add_reminder.*Tomas"]}
  - {kind: chain, task: "Get the stock of bolts and of nuts, and add the two numbers together.", want: ["561"]}
  - {kind: chain, task: "Who is Kenji's manager, and how old is she?", want: ["Priya", "38"]}
  - {kind: chain, task: "We split our stock of washers evenly over 28 shops. How many washers does each shop get?", want: ["45"]}
  - {kind: chain, task: "How old is Marta? Subtract her age from 2031.", want: ["1984"]}
  - {kind: chain, task: "What do 125 hinges cost in total?", want: ["875"]}
  - {kind: none, task: "What is the capital of France, and which language is spoken there?", want: ["Paris", "French"]}
  - {kind: none, task: "Translate \"thank you\" into Spanish and into German.", want: ["gracias", "danke"]}
  - {kind: none, task: "Give me the opposite of \"early\" and the plural of \"mouse\".", want: ["late", "mice"]}
  - {kind: none, task: "Who wrote Hamlet? Name the country he came from.", want: ["Shakespeare", "England|English"]}
