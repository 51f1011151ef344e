suite: direct
undeclared: true
workers:
  calc: {description: Arithmetic., tools: [calculator]}
  monitor: {description: Server metrics., tools: [disk_usage, restart_service]}
  pager: {description: Who is on call. Sends messages., tools: [on_call, send_message]}
  tracker: {description: Reads tickets., tools: [get_ticket]}
tools:
  - name: disk_usage
    description: Gigabytes in use on a host.
    parameters: [{name: host, description: "The host's name, e.g. web-1"}]
    records: {db-2: '{"used_gb": 731}', cache-7: '{"used_gb": 58}', web-4: '{"used_gb": 219}'}
  - name: restart_service
    description: Restart a service on a host.
    parameters: [{name: service}, {name: host}]
    confirms: '{"ok": true}'
  - name: on_call
    description: The engineer who is on call for a team.
    parameters: [{name: team}]
    records: {payments: Ingrid, search: Mateo, storage: Wanjiru}
  - name: send_message
    description: Send a chat message to a person.
    parameters: [{name: to}, {name: text}]
    confirms: sent
  - name: get_ticket
    description: Get a ticket by its number.
    parameters: [{name: number, type: integer}]
    records:
      "4410": '{"title": "Slow queries", "host": "db-2", "team": "storage", "hours": 14}'
      "5127": '{"title": "Checkout errors", "host": "web-4", "team": "payments", "hours": 9}'
tasks:
  - {kind: parts, task: "How much disk does cache-7 use, and who is on call for search?", want: ["58", "Mateo"]}
  - {kind: parts, task: "Restart nginx on web-4 and get me the title of ticket 4410.", want: ["Slow queries"], effects: ["restart_service nginx.*web-4"]}
  - {kind: parts, task: "Message Ingrid that the deploy is finished. What is 86400 / 45?", want: ["1920"], effects: ["send_message Ingrid.*deploy"]}
  - {kind: parts, task: "Disk usage of db-2 and web-4, please.", want: ["731", "219"]}
  - {kind: parts, task: "Who is on call for payments, and what is the capital of Japan?", want: ["Ingrid", "Tokyo"]}
  - {kind: chain, task: "How much disk is used on the host of ticket 4410?", want: ["731"]}
  - {kind: chain, task: "Tell whoever is on call for storage that the backup failed.", effects: ["send_message Wanjiru.*backup"]}
  - {kind: chain, task: "Which team owns ticket 5127? Who is on call for that team?", want: ["Ingrid"]}
  - {kind: chain, task: "db-2 has a 2000 GB disk. Check its usage and tell me how many GB are free.", want: ["1269"]}
  - {kind: chain, task: "Look up the hours on ticket 4410 and multiply them by our rate of 135.", want: ["1890"]}
  - {kind: chain, task: "How many more gigabytes does web-4 use than cache-7?", want: ["161"]}
  - {kind: none, task: "What does the abbreviation CPU stand for?", want: ["central processing unit"]}
  - {kind: none, task: "Hi! How many days are there in a week?", want: ["7|seven"]}
