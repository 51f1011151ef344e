suite: direct
instructions: You help the staff at the front desk of a town library.
workers:
  catalogue: {description: Finds books in the catalogue and counts the copies at each branch., tools: [find_book, copies_available]}
  circulation: {description: Looks up and renews loans., tools: [get_loan, renew_loan]}
  members: {description: Member accounts and late fees., tools: [get_member, calculator]}
  rooms: {description: "Knows the meeting rooms, and reserves them.", tools: [room_seats, reserve_room]}
tools:
  - name: find_book
    description: The author, shelf and length of a book.
    parameters: [{name: title, description: The title of the book}]
    records:
      salt orchard: '{"author": "Marisol", "shelf": "F62", "pages": 414}'
      paper comet: '{"author": "Thaddeus", "shelf": "J19", "pages": 187}'
      winter ferry: '{"author": "Yevgenia", "shelf": "R48", "pages": 356}'
      the winter ferry: '{"author": "Yevgenia", "shelf": "R48", "pages": 356}'
      the salt orchard: '{"author": "Marisol", "shelf": "F62", "pages": 414}'
      the paper comet: '{"author": "Thaddeus", "shelf": "J19", "pages": 187}'
  - name: copies_available
    description: How many copies of a book are on the shelf at a branch.
    parameters: [{name: title}, {name: branch, enum: [central, harbour, hillside]}]
    records:
      salt orchard central: "11"
      salt orchard harbour: "6"
      salt orchard hillside: "0"
      paper comet central: "23"
      paper comet harbour: "17"
      paper comet hillside: "8"
      winter ferry central: "4"
      winter ferry harbour: "9"
      winter ferry hillside: "13"
  - name: get_loan
    description: The details of a loan.
    parameters: [{name: loan_number, type: integer}]
    records:
      "3082": Winter Ferry is on loan to Odalys and is 19 days overdue.
      "3155": Salt Orchard is on loan to Benedikt and is due in 5 days.
      "3291": Paper Comet is on loan to Farida and is due in 12 days.
  - name: renew_loan
    description: Renew a loan for three more weeks.
    parameters: [{name: loan_number, type: integer}]
    confirms: The loan has been renewed.
  - name: get_member
    description: A member's card number, unpaid fees in dollars and current loan.
    parameters: [{name: name, description: The member's first name}]
    records:
      odalys: '{"card": 70648, "fees": 27, "loan_number": 3082}'
      benedikt: '{"card": 71935, "fees": 16, "loan_number": 3155}'
      farida: '{"card": 72507, "fees": 0, "loan_number": 3291}'
  - name: room_seats
    description: The number of seats in a meeting room.
    parameters: [{name: room}]
    records: {alder: "34", alder room: "34", the alder room: "34", juniper: "58", juniper room: "58", the juniper room: "58"}
  - name: reserve_room
    description: Reserve a meeting room for a day.
    parameters: [{name: room}, {name: day, description: A day of the week}]
    confirms: reserved
tasks:
  - {kind: parts, task: "Which shelf is Salt Orchard on? Also, how much does Odalys owe in fees?", want: ["F62", "27"]}
  - {kind: parts, task: "Please renew loan 3155, and let me know how many people the Juniper room seats.", want: ["58"], effects: ["renew_loan 3155$"]}
  - {kind: parts, task: "Three things from this morning's emails: who wrote Paper Comet, who has loan 3291, and what's Benedikt's card number?", want: ["Thaddeus", "Farida", "71935"]}
  - {kind: parts, task: "The poetry group needs the Alder room on Thursday, so go ahead and reserve it. They're also asking how many copies of Winter Ferry the hillside branch has.", want: ["13|thirteen"], effects: ["reserve_room .*Alder.*Thu"]}
  - {kind: parts, task: "how many pages are Winter Ferry and Paper Comet each", want: ["356", "187"]}
  - {kind: chain, task: "Who is the author of the book that's out on loan 3082?", want: ["Yevgenia"]}
  - {kind: chain, task: "Get the loan number from Farida's account, then renew that loan.", effects: ["renew_loan 3291$"]}
  - {kind: chain, task: "If I read 18 pages a day, how many days will Salt Orchard take me?", want: ["23|twenty-three"]}
  - {kind: chain, task: "First see who borrowed loan 3155. Then check that person's account and tell me their unpaid fees.", want: ["16|sixteen"]}
  - {kind: none, task: "A kid at the desk wants to know who wrote Romeo and Juliet.", want: ["Shakespeare"]}
