"""The other side of the importing benchmark: `write FILE ROWS` or `query FILE`.

It writes a kernel trace as rocprofv3 does, with names as long as a PyTorch model's, and totals it with DuckDB.
"""

import json
import random
import sys
import time
from importlib import import_module

HEADINGS = """Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id Kernel_Name Correlation_Id
Start_Timestamp End_Timestamp LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count
Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z Grid_Size_X Grid_Size_Y Grid_Size_Z"""
KERNELS = 200
QUERY = """
SELECT Kernel_Name, count(*), sum(ns), min(ns), max(ns), stddev_samp(ns)
FROM (SELECT Kernel_Name, End_Timestamp - Start_Timestamp AS ns FROM read_csv(?)) GROUP BY Kernel_Name
"""


def name(kernel: int) -> str:
    """From 80 to 500 characters."""
    functors = ", ".join(f"model::Functor<float, std::array<char*, {n}ul> >" for n in range(1 + kernel % 10))
    return f"void model::kernel_v{kernel}<{functors}>(int, float const*)"


def write(path: str, rows: int) -> None:
    dice, now = random.Random(5), 1_550_151_853_029_637
    names = [f'{k + 1},"{name(k)}"' for k in range(KERNELS)]
    shapes = [
        f"{k % 5 * 4096},0,{8 + k % 16 * 4},0,32,{64 << k % 4},1,1,{4096 * (k + 1)},{1 + k % 3},1"
        for k in range(KERNELS)
    ]
    with open(path, "w") as file:
        print(",".join(f'"{heading}"' for heading in HEADINGS.split()), file=file)
        for row in range(1, rows + 1):
            k = dice.randrange(KERNELS)
            start = now + dice.randrange(3000)
            now = start + 2000 + 2 * k * k + dice.randrange(1000)
            ids = f'"KERNEL_DISPATCH","Agent 2",1,1,834304,{row},{names[k]},{3 * row}'
            file.write(f"{ids},{start},{now},{shapes[k]}\n")


def query(path: str) -> None:
    # By name, so that type checking needs no DuckDB.
    database = import_module("duckdb").connect()
    database.execute("SET enable_progress_bar = false")
    began = time.perf_counter_ns()
    result = database.execute(QUERY, [path]).fetchall()
    print(json.dumps({"query_ns": time.perf_counter_ns() - began, "rows": result}))


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(sys.argv[2], int(sys.argv[3]))
    else:
        query(sys.argv[2])
