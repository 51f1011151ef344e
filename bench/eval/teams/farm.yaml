suite: casual
undeclared: true
instructions: |
  You are the office assistant at Mossybottom Farm.
  Your workers have the farm's records, so ask them rather than guess. Keep replies short.
workers:
  agronomist:
    description: Has the crop, the area and the last harvest of every field.
    instructions: Look the field up before you answer.
    tools: [fieldInfo]
  stockkeeper:
    description: Looks up cattle by ear tag (breed, weight, pen) and records moves to another pen.
    instructions: You keep the herd book.
    tools: [animalByTag, moveAnimal]
  storekeeper:
    description: Checks how much of a supply is in the store, and orders more.
    instructions: You run the farm store. Order only what you are asked to.
    tools: [checkStock, placeOrder]
  trader:
    description: Gives today's market price of a crop.
    instructions: Quote prices from the market report.
    tools: [marketPrice]
  bookkeeper:
    description: Works out totals and other sums from the numbers it is given.
    instructions: Do your sums with the calculator.
    tools: [calculator]
tools:
  - name: fieldInfo
    description: Returns the crop, the area and the last harvest of a field.
    parameters: [{name: field, description: The name of the field}]
    records:
      larkrise: &larkrise Larkrise is sown with barley and covers 17 hectares. Its last harvest was 119 tonnes.
      larkrise field: *larkrise
      the larkrise field: *larkrise
      owl hollow: &owl Owl Hollow is sown with oats and covers 26 hectares. Its last harvest was 143 tonnes.
      owl hollow field: *owl
      the owl hollow field: *owl
      tinker bottom: &tinker Tinker Bottom is sown with linseed and covers 38 hectares. Its last harvest was 84 tonnes.
      tinker bottom field: *tinker
      the tinker bottom field: *tinker
  - name: animalByTag
    description: Returns the breed, the weight and the pen of an animal.
    parameters: [{name: tag, description: "The ear tag, such as C100"}]
    records:
      c214: '{"breed":"Hereford","weightKg":612,"pen":"P7"}'
      c387: '{"breed":"Dexter","weightKg":348,"pen":"P12"}'
      c529: '{"breed":"Galloway","weightKg":547,"pen":"P4"}'
  - name: moveAnimal
    description: Records that an animal moves to another pen.
    parameters: [{name: tag}, {name: pen, description: The pen it moves to}]
    confirms: '{"moved":true}'
  - name: checkStock
    description: Returns how much of a supply is in the store.
    parameters: [{name: item, description: "The name of the supply, without units"}]
    records:
      diesel: 1340 litres
      the diesel: 1340 litres
      diesel fuel: 1340 litres
      baler twine: 29 rolls
      twine: 29 rolls
      rolls of baler twine: 29 rolls
      calf pellet: 37 bags
      bags of calf pellet: 37 bags
      pellet: 37 bags
      salt lick: 13 blocks
      salt lick block: 13 blocks
  - name: placeOrder
    description: Orders a supply from the merchant.
    parameters: [{name: item}, {name: quantity, type: integer}]
    confirms: Order placed.
  - name: marketPrice
    description: Returns today's price of a crop, per tonne.
    parameters: [{name: crop}]
    records: {barley: 168 pounds a tonne, oat: 152 pounds a tonne, wheat: 197 pounds a tonne, linseed: 463 pounds a tonne}
tasks:
  - {kind: parts, task: "What's wheat fetching today and how much diesel do we have?", want: ['197', '1340(?:l)?']}
  - {kind: parts, task: "We're nearly out of salt licks, so order 24 more. Also, remind me what we sowed in Owl Hollow.", want: ['oats?'], effects: ['placeOrder.*salt.* 24(?:\.0)?$']}
  - {kind: chain, task: "What's the going price for the crop we've got in Tinker Bottom?", want: ['463']}
  - {kind: none, task: "Quick one for the school visit handout: what's a female sheep called?", want: ['ewes?']}
  - {kind: parts, task: "The inspector is coming tomorrow and has asked for the breed of C387, the size of Larkrise in hectares, and the number of rolls of baler twine in the store. Can you get me those?", want: ['Dexter', '17(?:ha)?', '29']}
  - {kind: chain, task: "I want 90 bags of calf pellets in the store for winter. See what we have and order enough to make up the difference.", effects: ['placeOrder.*pellet.* 53(?:\.0)?$']}
  - {kind: parts, task: "Move C214 to pen P9 please, and get me today's barley price.", want: ['168'], effects: ['moveAnimal.*C214.*\bP?9\b']}
  - {kind: chain, task: "Fertiliser goes on at 185 kg a hectare. How many kilos will I need for Owl Hollow?", want: ['4810(?:kg)?']}
  - {kind: chain, task: "C529 needs to go in with C387. Move her to whichever pen that is.", effects: ['moveAnimal.*C529.*\bP?12\b']}
  - {kind: parts, task: "How heavy is C529? I could also do with last harvest's tonnage for Tinker Bottom.", want: ['547(?:kg)?', '84(?:t)?']}
