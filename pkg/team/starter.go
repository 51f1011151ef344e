package team

// Starter is a commented team file that runs as it is. Its first line points editors to
// team.schema.json beside it, which is where [Schema] belongs.
const Starter = `# yaml-language-server: $schema=./team.schema.json
#
# Run this team with:
#   usho run --team team.yaml
#   usho run --team team.yaml "Which files here mention a deadline?"
# Every key is optional.

# PROVIDER/MODEL, with ollama, openai, anthropic, gemini or deepseek.
# A list names a model and then its fallbacks.
model: ` + DefaultModel + `

# Used when the command gives no task.
task: Work out 12345 times 6789.

# The coordinator gets the task, hands parts of it to workers, and writes the answer.
coordinator:
  instructions: Give each part of the task to the worker that it suits, then answer from their results.

# Each worker has its own history and tools. The coordinator chooses by their descriptions.
workers:
  math:
    description: Does arithmetic.
    instructions: Use the calculator for all arithmetic.
    tools: [calculator]
  files:
    description: Lists, reads and searches the files in the workspace.
    instructions: Answer from the files in the workspace.
    # Also built in: git_diff, write_file, edit_file, delete_file, move_file, run_command,
    # read_document, web_search, fetch_url, ask_user, remember, recall, forget, add_todo,
    # list_todos and complete_todo. Edits and commands wait for your approval.
    tools: [list_files, read_file, search_files, search_documents]

# Any program can be a tool: it reads JSON arguments on stdin and prints its result.
# Add its name to a worker's tools.
#tools:
#  weather:
#    description: Today's weather in a city.
#    command: [./weather.sh]
#    parameters: {type: object, properties: {city: {type: string}}, required: [city]}
#    effect: read

# So can the tools of an MCP server.
#mcp:
#  tracker:
#    url: https://example.com/mcp
#    headers: {Authorization: "Bearer ${TRACKER_TOKEN}"}

# Calls that need no approval.
#allow: ["run_command:go test *"]

# These are the defaults. There are also time and cost.
#limits: {steps: 20, depth: 3, subtasks: 200, parallel: 64, tokens: 5000000}
`
