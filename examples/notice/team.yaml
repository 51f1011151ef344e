# What `make run` runs. Readers go through three contracts, and an answer with an invented figure is refused:
#   usho run --team examples/notice/team.yaml -C examples/contracts
task: >-
  Find the notice period in cleaning.md. Also find the notice period in hosting.md.
  Also find the notice period in printer.md.
settings: {temperature: 0}
coordinator:
  instructions: Give each contract to a reader. Then answer from their results.
  check: sh check.sh
workers:
  reader:
    description: Reads one contract.
    instructions: Read the contract that the task names, and answer from it alone.
    tools: [read_document]
