suite: casual
instructions: You are the house manager's assistant at the Gilded Newt Theatre. Delegate to the team where needed, then give the person a clear answer.
workers:
  box_office: {description: "Seats left and ticket prices for each show. Can also reserve tickets.", instructions: You work in the box office. Check the system for seats and prices., tools: [tickets-availability, tickets-reserve]}
  programme: {description: "Details of each show: its director, lead actor, running time and the room it plays in.", instructions: Answer from the season programme., tools: [show-details]}
  company_manager: {description: Has the phone extension and the dressing room of each actor., instructions: Answer from the company list., tools: [actor-contact]}
  facilities: {description: Knows the seating capacity and the technician of each room., instructions: Answer from the building's records., tools: [room-info]}
  finance: {description: "Handles any calculation, such as totals, shares and percentages.", instructions: Always use the calculator., tools: [calculator]}
tools:
  - name: tickets-availability
    description: Seats left for the next performance of a show, and the price of a ticket.
    parameters: [{name: show, description: The title of the show}]
    records:
      the clockwork heron: &heron_seats '{"seats_left": 64, "ticket_price": "34 pounds"}'
      clockwork heron: *heron_seats
      marmalade winter: '{"seats_left": 27, "ticket_price": "22 pounds"}'
      a lantern for mabel: &mabel_seats '{"seats_left": 41, "ticket_price": "18 pounds"}'
      lantern for mabel: *mabel_seats
  - name: tickets-reserve
    description: Reserve tickets for the next performance of a show.
    parameters: [{name: show}, {name: customer, description: The name to hold them under}, {name: count, type: integer}]
    confirms: reserved
  - name: show-details
    description: The director, lead actor, running time and room of a show.
    parameters: [{name: title}]
    records:
      the clockwork heron: &heron "director: Ottoline Varnish\nlead: Caspar Wimblefold\nrunning time: 135 minutes\nroom: Starling Hall"
      clockwork heron: *heron
      marmalade winter: "director: Barnaby Crumpsall\nlead: Isolde Pennywhack\nrunning time: 95 minutes\nroom: Undercroft"
      a lantern for mabel: &mabel "director: Hesper Gallowglade\nlead: Tobias Nettlequick\nrunning time: 55 minutes\nroom: Attic Studio"
      lantern for mabel: *mabel
  - name: actor-contact
    description: The phone extension and the dressing room of an actor.
    parameters: [{name: name, description: "The actor's name"}]
    records:
      caspar wimblefold: &caspar extension 4172, dressing room D3
      wimblefold: *caspar
      caspar: *caspar
      isolde pennywhack: &isolde extension 4638, dressing room D8
      pennywhack: *isolde
      isolde: *isolde
      tobias nettlequick: &tobias extension 4905, dressing room D6
      nettlequick: *tobias
      tobias: *tobias
  - name: room-info
    description: The seating capacity and the technician of a room.
    parameters: [{name: room}]
    records:
      starling hall: &starling It seats 386. The technician is Wren Sprocketby.
      the starling hall: *starling
      undercroft: &undercroft It seats 124. The technician is Milo Fusewell.
      the undercroft: *undercroft
      attic studio: &attic It seats 72. The technician is Edda Limewick.
      the attic studio: *attic
tasks:
  - {kind: parts, task: "A customer is asking who directed Marmalade Winter and how much the tickets are.", want: ['Crumpsall', '22']}
  - {kind: chain, task: "I need to ring the lead in The Clockwork Heron. What's their extension?", want: ['(?:x|ext\.?)?4172']}
  - {kind: none, task: "Settle an argument in the green room: who wrote Macbeth?", want: ['Shakespeare']}
  - {kind: parts, task: "Could you reserve 4 tickets for A Lantern for Mabel under the name Puddifoot? And some flowers have arrived for Isolde Pennywhack, which dressing room is she in?", want: ['D8'], effects: ['tickets-reserve.*Lantern for Mabel.*Puddifoot.* 4(?:\.0)?$']}
  - {kind: chain, task: "A school wants to bring 46 people to The Clockwork Heron at the normal ticket price. Don't reserve anything yet, just tell me the total cost.", want: ['1564']}
  - {kind: parts, task: "For tonight's briefing I need the seats left for Marmalade Winter, the name of the technician in Starling Hall, and Tobias Nettlequick's extension.", want: ['27', 'Sprocketby', '(?:x|ext\.?)?4905']}
  - {kind: parts, task: "How many does the Undercroft seat? Oh, and the bar tips came to 936 pounds, so what's that each between 13 staff?", want: ['124', '72']}
  - {kind: chain, task: "There's a light flickering in the room where A Lantern for Mabel is playing. Which technician should I talk to?", want: ['Limewick']}
  - {kind: none, task: "I'm writing the programme notes. In which country is the opera house La Scala?", want: ['Italy']}
  - {kind: parts, task: "Who's playing the lead in Marmalade Winter, and what's the capacity of Starling Hall?", want: ['Pennywhack', '386']}
