# Twelve small bugs, each with its test. docs/checks.md has the command and the figures.
task: "{file} has a bug: it does not do what its docstring says. Read it, and fix it."
settings: {calls: guided, max_output: 200}
workers:
  once: &fixer
    instructions: You fix bugs. Read the file, change it with edit_file, and then say in one sentence what you changed.
    tools: [read_file, edit_file]
    isolate: true
    check: python3 -B -m unittest test_{name}
    tries: 2
  thrice:
    <<: *fixer
    best_of: 3
limits: {steps: 8, parallel: 6}
