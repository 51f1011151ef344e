# One agent that keeps a to-do list:
#   usho run --team todo "Add a task to buy milk"
coordinator:
  instructions: You keep the user's to-do list. After you change it, check it with list_todos. Then say what you did.
  tools: [add_todo, list_todos, complete_todo]
