"""Reads {"sql": QUERY} on stdin and prints its rows as CSV.

The argument is a database file, or a .sql script to load into memory. It is SQLite that
refuses anything but reading: neither the prompt nor a look at the query's text is trusted to.
"""

import csv
import io
import json
import sqlite3
import sys
from pathlib import Path

MAX_ROWS = 200
READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


def authorize(action: int, *_: object) -> int:
    return sqlite3.SQLITE_OK if action in READING else sqlite3.SQLITE_DENY


def connect(path: Path) -> sqlite3.Connection:
    if path.suffix == ".sql":
        db = sqlite3.connect(":memory:")
        db.executescript(path.read_text(encoding="utf-8-sig"))
    else:
        db = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    # mode=ro alone would still let ATTACH and VACUUM INTO write other files.
    db.set_authorizer(authorize)
    return db


def query(db: sqlite3.Connection, sql: str) -> str:
    cursor = db.execute(sql)
    rows = cursor.fetchmany(MAX_ROWS + 1)
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(column[0] for column in cursor.description or ())
    writer.writerows(rows[:MAX_ROWS])
    if len(rows) > MAX_ROWS:
        out.write(f"(Only the first {MAX_ROWS} rows. Narrow the query, or aggregate.)\n")
    return out.getvalue()


def main() -> None:
    path = Path(sys.argv[1])
    try:
        result = query(connect(path), json.load(sys.stdin.buffer)["sql"])
    except (OSError, sqlite3.Error, sqlite3.Warning) as error:
        sys.exit(f"{path.name}: {error}. Only one SELECT at a time is allowed.")
    sys.stdout.buffer.write(result.encode())


if __name__ == "__main__":
    main()
