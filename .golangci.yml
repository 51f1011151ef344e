version: "2"

run:
  tests: true
  timeout: 20m

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
    - usetesting
  exclusions:
    rules:
      - linters: [misspell] # tests misspell names on purpose
        path: _test\.go
      - linters: [errcheck]
        text: 'Error return value of `(.*\.Close|fmt\.Fprint.*)` is not checked'

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/usho/usho]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
