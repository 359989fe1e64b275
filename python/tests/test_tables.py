"""`load` and the Dask summaries against the command's own reports.

`cargo test` runs it in a folder that holds `job`: three ranks of `launches steps 6`.
"""

import json
import os
import random
import subprocess
import unittest
import warnings

from dask.distributed import Client

import roctape
import roctape.dask


def command(*arguments):
    return subprocess.run([os.environ["ROCTAPE_COMMAND"], *arguments], check=True, capture_output=True).stdout


def report(*arguments):
    return json.loads(command("report", *arguments, "--format=json"))["rows"]


def cells(rows, columns):
    return sorted(tuple(row[column] for column in columns.split()) for row in rows)


def write_uneven_job():
    """PyTorch's files of four ranks, of which rank 2 computes longest. The host runs a step ahead."""
    dice, events, now = random.Random(7), [[] for _ in range(4)], 1000
    for step in range(12):
        computed = [dice.randrange(100, 200) + 60 * (rank == 2) for rank in range(4)]
        end = now + max(computed) + 30
        for rank, own in enumerate(events):
            host = {"ph": "X", "pid": 100 + rank, "tid": 100 + rank}
            own.append(
                {**host, "cat": "user_annotation", "name": f"ProfilerStep#{step}", "ts": 50 * step, "dur": 40}
            )
            work = [
                ("gemm", now, computed[rank]),
                ("ncclDevKernel_Generic", now + computed[rank], end - now - computed[rank]),
            ]
            for number, (name, start, length) in enumerate(work):
                args = {"correlation": 2 * step + number + 1, "device": 0, "stream": 7}
                launch = {
                    "cat": "cuda_runtime",
                    "name": "hipLaunchKernel",
                    "ts": 50 * step + 5 + 10 * number,
                    "dur": 3,
                }
                own.append({**host, **launch, "args": args})
                own.append(
                    {
                        "ph": "X",
                        "cat": "kernel",
                        "name": name,
                        "pid": 0,
                        "tid": 7,
                        "ts": start,
                        "dur": length,
                        "args": args,
                    }
                )
        now = end + 5
    os.mkdir("uneven")
    for rank, own in enumerate(events):
        with open(f"uneven/rank{rank}.json", "w") as file:
            json.dump({"schemaVersion": 1, "distributedInfo": {"rank": rank}, "traceEvents": own}, file)


class Load(unittest.TestCase):
    def test_tables_reports_and_queries_agree_with_arithmetic(self):
        trace = roctape.load("job")
        with self.assertWarnsRegex(UserWarning, "simulated"):
            self.assertEqual(trace.arrow("kernels").num_rows, 3 * 6 * 4)
        warnings.simplefilter("ignore")
        kernels = trace.pandas("kernels", ["process", "duration_ns"])
        self.assertEqual(list(kernels.groupby("process")["duration_ns"].sum()), [6 * (3 * 256 + 1024)] * 3)
        self.assertEqual(str(trace.pandas("calls")["stream"].dtype), "UInt64")
        self.assertEqual(list(trace.report("kernels", rank=1, sort="name")["calls"]), [6, 18])
        self.assertEqual(trace.sql("SELECT count(*) AS n FROM copies")["n"][0], 18)
        self.assertEqual(len(roctape.load("job", since="1000s").pandas("kernels")), 0)
        self.assertEqual(list(trace.report("kernels", name="no such")["total_ns"]), [])

    def test_mistakes_are_named(self):
        warnings.simplefilter("ignore")
        self.assertRaisesRegex(roctape.Error, "missing does not exist", roctape.load, "missing")
        self.assertRaisesRegex(
            roctape.Error, "no table 'kernel': .* kernels", roctape.load("job").arrow, "kernel"
        )
        self.assertRaisesRegex(roctape.Error, "takes --by", roctape.load("job").report, "idle", by="mood")
        self.assertRaisesRegex(roctape.Error, "no column 'zz'", roctape.load("job").pandas, "kernels", ["zz"])
        self.assertRaisesRegex(FileNotFoundError, "export --to parquet", roctape.dask.kernels, "job")
        self.assertRaisesRegex(TypeError, "generator", roctape.range("batch"), lambda: (yield))
        self.assertRaisesRegex(TypeError, "a name is text", roctape.range, len)


class Dask(unittest.TestCase):
    def test_a_local_cluster_gives_the_command_lines_totals(self):
        write_uneven_job()
        with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
            for trace, step in [("job", "step"), ("uneven", "ProfilerStep")]:
                folder = os.path.abspath(f"{trace}.parquet")
                command("export", trace, "--to=parquet", "-o", folder)
                self.compare(
                    roctape.dask.kernels(folder),
                    report("kernels", trace),
                    "name calls total_ns min_ns max_ns",
                )
                columns = "rank step start_ns duration_ns host_ns kernels kernel_ns"
                self.compare(
                    roctape.dask.steps(folder, step),
                    report("steps", trace, "--by=step", f"--step={step}"),
                    columns,
                )
            stragglers = roctape.dask.stragglers(folder)
            self.compare(
                stragglers, report("ranks", "uneven"), "rank collectives wait_ns times_last caused_wait_ns"
            )
            self.assertEqual(stragglers["rank"][0], 2)
            self.assertRaisesRegex(
                ValueError, "no whole range is named 'epoch'", roctape.dask.steps, folder, "epoch"
            )
            self.assertRaisesRegex(
                ValueError, "no two ranks", roctape.dask.stragglers, os.path.abspath("job.parquet")
            )

    def compare(self, table, rows, columns):
        self.assertGreater(len(rows), 1)
        self.assertEqual(cells(table.to_dict("records"), columns), cells(rows, columns))


if __name__ == "__main__":
    unittest.main()
