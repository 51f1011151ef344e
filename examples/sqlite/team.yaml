# Answers questions about a SQLite database, and can't change it. It needs Python 3:
#   usho run --team examples/sqlite/team.yaml "Which category brought in the most money?"
# For your own data, put the path of a database file in place of shop.sql.
coordinator:
  instructions: |
    You answer questions about a SQLite database. First learn its tables with
    SELECT sql FROM sqlite_master. Let SQL do all counting and arithmetic.
    Give the answer, then the query that it came from.
  tools: [query]
tools:
  query:
    description: Runs one SQLite SELECT, and returns up to 200 rows as CSV.
    command: [python3, query.py, shop.sql]
    parameters:
      type: object
      properties:
        sql: {type: string, description: One SELECT statement.}
      required: [sql]
    effect: read
    timeout: 30s
