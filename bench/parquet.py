"""DuckDB's side of the reading benchmark: `write FILE ROWS` or `query FILE`.

It is a process of its own, so that its memory is its own. The rows are the kernel rows of
collector/examples/bench_trace.rs.
"""

import json
import sys
import time
from importlib import import_module

ROWS = """
WITH seeds AS (SELECT range AS i, range % 200 AS k FROM range({rows})),
noisy AS (SELECT *, noise(2 * i) AS host, noise(2 * i + 1) AS gpu, 2000 + 2 * k * k AS usual FROM seeds),
calls AS (SELECT *, 1000000000000 + i * 100000 + host % 1024 AS called FROM noisy)
SELECT called + 5000 + (gpu >> 20) AS start_ns, usual + gpu % (usual // 8) AS duration_ns, i + 1 AS id,
    4242 AS thread, i + 1 AS call, 1 AS operation, called + 1500 + (host >> 10) % 1024 AS launch_ns,
    (86::BIGINT << 40) + 4096 AS stream, if(k < 100, 'step/forward', 'step/backward') AS range,
    false AS graph, (k + 1)::INTEGER AS symbol, 1 AS device, 1 AS queue, 4096 * (k + 1) AS grid_x,
    1 + k % 3 AS grid_y, 1 AS grid_z, 64 << (k % 4) AS workgroup_x, 1 AS workgroup_y, 1 AS workgroup_z,
    k % 5 * 4096 AS lds_bytes, 0 AS scratch_bytes
FROM calls
"""
MACROS = """
CREATE MACRO times(x, factor) AS (x::UBIGINT * factor::UBIGINT % 4294967296::UBIGINT)::BIGINT;
CREATE MACRO fold(x, bits) AS xor(x, x >> bits);
CREATE MACRO noise(seed) AS fold(times(fold(times(seed % 4294967296, 2654435761), 15), 2246822519), 13);
"""
QUERY = """
SELECT symbol, count(*), sum(duration_ns), min(duration_ns), max(duration_ns), stddev_samp(duration_ns)
FROM read_parquet(?) GROUP BY symbol
"""


def main(action: str, path: str, rows: str = "0") -> None:
    # By name, so that type checking needs no DuckDB.
    database = import_module("duckdb").connect()
    database.execute("SET enable_progress_bar = false")
    if action == "write":
        database.execute(MACROS)
        database.sql(ROWS.format(rows=int(rows))).write_parquet(path)
    else:
        began = time.perf_counter_ns()
        result = database.execute(QUERY, [path]).fetchall()
        print(json.dumps({"query_ns": time.perf_counter_ns() - began, "rows": result}))


if __name__ == "__main__":
    main(*sys.argv[1:])
