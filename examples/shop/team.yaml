# Fixes the three bugs beside this file, each in its own copy, and merges the fixes that pass:
#   usho run --team examples/shop/team.yaml -C examples/shop --each-file '*.py'
task: "{file} has a bug: it does not do what its docstring says. Read it, and fix it."
settings: {calls: guided}   # a small model may otherwise claim a fix and make none
workers:
  developer:
    instructions: You fix bugs. Read the file, change it with edit_file, and then say in one sentence what you changed.
    tools: [read_file, edit_file]
    isolate: true
    check: python3 -m doctest {file}
