# Each night, summarises the reports that are new or changed, and posts them to a webhook:
#   export DIGEST_URL=...                                    # such as an incoming webhook of Slack
#   usho serve --team examples/digest/team.yaml
#   usho triggers fire nightly --team examples/digest/team.yaml --wait    # to try it now
settings: {temperature: 0}
workers:
  summariser:
    instructions: Summarise the report in one sentence. Keep its most important figure.
triggers:
  nightly:
    cron: "0 3 * * *"
    zone: Europe/Paris
    dir: reports
    each_file: "**/*.{md,txt,pdf,docx}"
    task: "Summarise this report: {text}"
    reuse: true
notify:
  - url: "${DIGEST_URL}"
