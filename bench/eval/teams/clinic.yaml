suite: casual
instructions: You help the staff of the Thistlewick Veterinary Clinic. Pass their requests to your workers and reply with what they report.
workers:
  records: {description: "Looks up a pet's file by its name: species, weight, owner, vet and current medicine.", instructions: Report what the patient file says., tools: [get_patient]}
  pharmacy: {description: "Knows the dose per kilogram, the stock and the price of each medicine.", instructions: Take all medicine details from the formulary., tools: [lookup_medicine]}
  reception: {description: "Finds a vet's next free slot, and books appointments.", instructions: You keep the appointment diary., tools: [next_free_slot, book_appointment]}
  billing: {description: "Tells how much a client owes, by surname.", instructions: Answer from the client accounts., tools: [account_balance]}
  maths: {description: Does arithmetic., instructions: Use the calculator for every calculation., tools: [calculator]}
tools:
  - name: get_patient
    description: The file of a pet, with its species, weight, owner, vet and current medicine.
    parameters: [{name: pet_name, description: "The pet's name only"}]
    records:
      biscuit: '{"species": "dog", "weight_kg": 23, "owner": "Quillfeather", "vet": "Dr Marrowby", "medicine": "Calmivex"}'
      noodle: '{"species": "cat", "weight_kg": 4.6, "owner": "Dunderhill", "vet": "Dr Fennimoor", "medicine": "Otiflorin"}'
      pickle: '{"species": "rabbit", "weight_kg": 2.3, "owner": "Brackenwhistle", "vet": "Dr Tolliwick", "medicine": "none"}'
      juniper: '{"species": "dog", "weight_kg": 34, "owner": "Ashgrumble", "vet": "Dr Tolliwick", "medicine": "Dermazole"}'
  - name: lookup_medicine
    description: The daily dose per kilogram, the stock and the price of a medicine.
    parameters: [{name: medicine, description: "The medicine's name only"}]
    records:
      calmivex: The dose is 6 mg per kg a day. 58 boxes are in stock, at 27 pounds a box.
      otiflorin: The dose is 5 mg per kg a day. 19 bottles are in stock, at 16 pounds a bottle.
      dermazole: The dose is 8 mg per kg a day. 43 boxes are in stock, at 31 pounds a box.
      wormexa: The dose is 12 mg per kg a day. 76 packs are in stock, at 14 pounds a pack.
  - name: next_free_slot
    description: The next free appointment slot of a vet.
    parameters: [{name: vet, description: "The vet's surname"}]
    records:
      marrowby: &marrowby Thursday 10:40
      dr marrowby: *marrowby
      dr. marrowby: *marrowby
      fennimoor: &fennimoor Tuesday 11:20
      dr fennimoor: *fennimoor
      dr. fennimoor: *fennimoor
      tolliwick: &tolliwick Friday 9:50
      dr tolliwick: *tolliwick
      dr. tolliwick: *tolliwick
  - name: book_appointment
    description: Book an appointment for a pet with a vet.
    parameters: [{name: pet_name}, {name: vet}, {name: slot, description: The day and the time}]
    confirms: The appointment is booked.
  - name: account_balance
    description: What a client owes the clinic.
    parameters: [{name: surname, description: "The client's surname, without a title"}]
    records:
      quillfeather: &quillfeather 146 pounds
      mr quillfeather: *quillfeather
      mr. quillfeather: *quillfeather
      dunderhill: &dunderhill 87 pounds
      mrs dunderhill: *dunderhill
      mrs. dunderhill: *dunderhill
      brackenwhistle: 213 pounds
      ashgrumble: 354 pounds
tasks:
  - {kind: parts, task: "How much does Noodle weigh, and how many packs of Wormexa have we got left?", want: ['4\.6(?:kg)?', '76']}
  - {kind: chain, task: "Pickle's owner is at the desk and wants to settle up. How much do they owe?", want: ['213']}
  - {kind: parts, task: "Mrs Dunderhill is on the phone. She'd like to know her balance and when Dr Marrowby is next free.", want: ['87', 'Thu(?:rs(?:day)?)?', '10[:.]40(?:am)?']}
  - {kind: chain, task: "Please book Noodle in with Dr Fennimoor at her next free slot and let me know when it is.", want: ['Tue(?:s(?:day)?)?', '11[:.]20(?:am)?'], effects: ['book_appointment.*Noodle.*Fennimoor.*11[:.]20']}
  - {kind: none, task: "A child in the waiting room is asking what a baby kangaroo is called. Do you know?", want: ['joeys?']}
  - {kind: parts, task: "Put Biscuit down for Monday at 11:15 with Dr Marrowby. I also need the price of a box of Dermazole.", want: ['31'], effects: ['book_appointment.*Biscuit.*Marrowby.*Mon.*11[:.]15']}
  - {kind: chain, task: "Mr Quillfeather has just handed me 55 pounds towards what he owes. It isn't on his account yet, so what will be left to pay?", want: ['91']}
  - {kind: parts, task: "Three things before I go to lunch: who owns Juniper, what does a bottle of Otiflorin cost, and what day can Dr Tolliwick next see someone?", want: ['Ashgrumble', '16', 'Fri(?:day)?']}
  - {kind: chain, task: "Going by her weight, how many mg a day should Juniper get of the medicine she's on?", want: ['272(?:mg)?']}
  - {kind: parts, task: "I'm doing the month-end figures. What's outstanding on the Ashgrumble account? And what do 47 vaccinations at 38 pounds each come to?", want: ['354', '1786']}
