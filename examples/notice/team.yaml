# What `make run` runs. Readers go through three contracts, and an answer with an invented figure is refused:
#   usho run --team examples/notice/team.yaml -C examples/contracts
task: >-
  Find the days of notice in cleaning.md. Also find the days of notice in hosting.md.
  Also find the days of notice in printer.md.
settings: {temperature: 0}
coordinator:
  instructions: Give each contract to a reader. Then answer from their results.
  # The answer is on stdin. Each number of days in it must stand in a contract.
  check: |
    days=$(grep -Eo '[0-9]+ days' | tr -dc '0-9\n')
    test -n "$days" || { echo 'Give each notice as "N days".'; exit 1; }
    for n in $days; do grep -qw "$n days" *.md || { echo "No contract says $n days."; exit 1; }; done
workers:
  reader:
    description: Reads one contract.
    instructions: Read the contract that the task names, and answer from it alone.
    tools: [read_document]
