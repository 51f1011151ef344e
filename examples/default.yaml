# The team that runs when none is named: a coordinator and three general workers.
coordinator:
  instructions: Give each part of the task to the worker that it suits, then answer from their results.
workers:
  math:
    description: Does arithmetic.
    instructions: Use the calculator for all arithmetic.
    tools: [calculator]
  todo:
    description: Adds, lists and completes items on the to-do list.
    instructions: You keep the user's to-do list.
    tools: [add_todo, list_todos, complete_todo]
  files:
    description: Lists, reads and searches the files and documents in the workspace.
    instructions: Answer from the files in the workspace.
    tools: [list_files, read_file, search_files, search_documents]
