"""Prints, as JSON, the rows that DuckDB gives for each query on an export's tables."""

import json
import sys
from importlib import import_module
from pathlib import Path

duckdb, arrow = import_module("duckdb"), import_module("pyarrow.parquet")


def main() -> None:
    folder, *queries = sys.argv[1:]
    database = duckdb.connect()
    for table in filter(Path.is_dir, Path(folder).iterdir()):
        rows = database.sql(f"from '{table}/*/*.parquet'")
        rows.create_view(table.name)
        second_opinion = arrow.read_table(table)
        second_opinion.validate(full=True)
        assert (second_opinion.num_rows, second_opinion.column_names) == (len(rows), rows.columns)
    print(json.dumps([database.sql(query).fetchall() for query in queries]))


if __name__ == "__main__":
    main()
