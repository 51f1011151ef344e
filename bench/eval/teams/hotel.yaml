# The team is described in English, and its tasks are in Spanish, German, Italian and Portuguese.
suite: unseen
workers:
  reception: {description: Knows which room each guest has and what a room costs., tools: [guest_room, room_price]}
  housekeeping: {description: Orders the cleaning of rooms., tools: [order_cleaning]}
  math: {description: Does arithmetic., tools: [calculator]}
tools:
  - name: guest_room
    description: The room number of a guest.
    parameters: [{name: surname}]
    records: {brandt: "204", ferreira: "317", conti: "109"}
  - name: room_price
    description: The price in euros of one night in a room.
    parameters: [{name: room, type: integer}]
    records: {"204": "86", "317": "132", "109": "74"}
  - name: order_cleaning
    description: Have a room cleaned.
    parameters: [{name: room, type: integer}]
    confirms: Cleaning ordered.
tasks:
  - {kind: parts, task: "¿En qué habitación está Ferreira y cuánto cuesta una noche en la 109?", want: ["317", "74"]}
  - {kind: chain, task: "Was kosten 5 Nächte in Zimmer 204?", want: ["430"]}
  - {kind: chain, task: "Fai pulire la camera di Conti, per favore.", effects: ["order_cleaning 109"]}
  - {kind: parts, task: "Mande limpar o quarto 317 e diga-me quanto é 48 vezes 13.", want: ["624"], effects: ["order_cleaning 317"]}
  - {kind: one, task: "In welchem Zimmer wohnt Brandt?", want: ["204"]}
  - {kind: none, task: "¿Cuál es la capital de Italia?", want: ["Rom[ae]"]}
