suite: direct
instructions: You are the assistant in a restaurant kitchen. Keep your answers short.
workers:
  chef: {description: Knows the recipes and each day's special., tools: [get_recipe, daily_special]}
  pantry: {description: Checks the stock of ingredients and adds to the shopping list., tools: [check_stock, add_to_shopping_list]}
  host: {description: Looks up tonight's reservations and moves them to other tables., tools: [get_reservation, move_reservation]}
  numbers: {description: Does the maths., tools: [calculator]}
tools:
  - name: get_recipe
    description: The main ingredient of a dish, its grams per portion and the cooking time.
    parameters: [{name: dish}]
    records:
      harvest pie: '{"main_ingredient": "pumpkin", "grams_per_portion": 165, "cooking_minutes": 55}'
      sunset stew: '{"main_ingredient": "lentils", "grams_per_portion": 85, "cooking_minutes": 95}'
      miller bake: '{"main_ingredient": "barley", "grams_per_portion": 115, "cooking_minutes": 38}'
      the harvest pie: '{"main_ingredient": "pumpkin", "grams_per_portion": 165, "cooking_minutes": 55}'
      the sunset stew: '{"main_ingredient": "lentils", "grams_per_portion": 85, "cooking_minutes": 95}'
      the miller bake: '{"main_ingredient": "barley", "grams_per_portion": 115, "cooking_minutes": 38}'
  - name: daily_special
    description: The special for a day of the week.
    parameters: [{name: day, enum: [tuesday, wednesday, thursday, friday, saturday]}]
    records: {tuesday: Sunset Stew, wednesday: Miller Bake, thursday: Sunset Stew, friday: Harvest Pie, saturday: Miller Bake}
  - name: check_stock
    description: How much of an ingredient is in the pantry.
    parameters: [{name: ingredient, description: "One ingredient, e.g. rice"}]
    records:
      flour: There are 46 kg in the pantry.
      butter: There are 17 kg in the pantry.
      rice: There are 33 kg in the pantry.
      pumpkin: There are 28 kg in the pantry.
      lentil: There are 39 kg in the pantry.
      barley: There are 21 kg in the pantry.
  - name: add_to_shopping_list
    description: Put an item on the shopping list.
    parameters: [{name: item}]
    confirms: added
  - name: get_reservation
    description: Tonight's reservation under a name.
    parameters: [{name: name, description: The guest's first name}]
    records:
      perpetua: Table 26, party of 14, allergic to celery.
      dashiell: Table 31, party of 6, allergic to sesame.
      ilse: Table 12, party of 3, no allergies.
  - name: move_reservation
    description: Move a guest's reservation to another table.
    parameters: [{name: name}, {name: table, type: integer, description: The number of the new table}]
    confirms: The reservation was moved.
tasks:
  - {kind: parts, task: "What's Friday's special, and how are we doing for flour?", want: ["Harvest Pie", "46"]}
  - {kind: parts, task: "We've run out of vanilla, put it on the shopping list. Also, what is Dashiell allergic to?", want: ["sesame"], effects: ["add_to_shopping_list .*vanilla"]}
  - {kind: parts, task: "How long does the Miller Bake need to cook? And while you're at it, split 1926 dollars of tips evenly between 9 people.", want: ["38", "214"]}
  - {kind: parts, task: "Before service, move Ilse to table 8, check how much butter we have and remind me of the main ingredient in Sunset Stew.", want: ["17", "lentils?"], effects: ["move_reservation Ilse.* 8$"]}
  - {kind: parts, task: "I'd like to know which table Perpetua has tonight and how much rice is in stock.", want: ["26", "33"]}
  - {kind: chain, task: "How long does Friday's special take to cook?", want: ["55"]}
  - {kind: chain, task: "The set menu is 47 dollars a head. Find out how big Perpetua's party is, then work out their total.", want: ["658"]}
  - {kind: chain, task: "How much do we have in stock of the main ingredient for Miller Bake?", want: ["21"]}
  - {kind: none, task: "At what temperature does water boil at sea level, in Celsius?", want: ["100|100C|one hundred"]}
  - {kind: none, task: "Settle an argument for us: which fruit is guacamole made from?", want: ["avocados?"]}
