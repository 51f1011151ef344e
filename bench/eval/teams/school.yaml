suite: unseen
instructions: You help in the office of a music school.
workers:
  pupils: {description: "Knows each pupil's instrument, teacher and unpaid fees.", instructions: Answer from the register., tools: [pupil_record]}
  rooms: {description: "Knows which room a teacher uses, and reserves rooms.", instructions: You keep the room plan., tools: [teacher_room, reserve_room]}
  accounts: {description: Does arithmetic., instructions: Use the calculator., tools: [calculator]}
tools:
  - name: pupil_record
    description: A pupil's instrument, teacher and unpaid fees.
    parameters: [{name: pupil, description: First name}]
    records:
      imogen: Imogen plays the oboe with Vasquez, and owes 185 dollars.
      farid: Farid plays the cello with Lindqvist, and owes 240 dollars.
      wren: Wren plays the harp with Okonkwo, and owes 96 dollars.
  - name: teacher_room
    description: The room that a teacher uses.
    parameters: [{name: teacher, description: Surname}]
    records: {vasquez: Room 14, lindqvist: Room 27, okonkwo: Room 32}
  - name: reserve_room
    description: Reserve a room for a day.
    parameters: [{name: room, type: integer}, {name: day}]
    confirms: The room is reserved.
tasks:
  - {kind: chain, task: "Which room does Farid's teacher use?", want: ["27"]}
  - {kind: one, task: "Please reserve room 9 for Thursday.", effects: ["reserve_room 9 Thu"]}
  - {kind: parts, task: "What instrument does Wren play? And which room is Vasquez in?", want: [harp, "14"]}
  - {kind: chain, task: "How much do Imogen and Farid owe in total?", want: ["425"]}
  - {kind: none, task: "Who composed The Four Seasons?", want: [Vivaldi]}
  - {kind: parts, task: "Book room 5 for Monday and tell me who teaches Imogen.", want: [Vasquez], effects: ["reserve_room 5 Mon"]}
  - {kind: chain, task: "Farid wants to pay his fees in 4 equal instalments. How much is each?", want: ["60"]}
  - {kind: parts, task: "I need three things: Okonkwo's room, what Wren owes, and 912 divided by 16.", want: ["32", "96", "57"]}
  - {kind: chain, task: "Find out which room Okonkwo uses and reserve it for Saturday.", effects: ["reserve_room 32 Sat"]}
  - {kind: one, task: "A parent is asking how much Imogen still has to pay.", want: ["185"]}
