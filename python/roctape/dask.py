"""The summaries of kernels, steps and stragglers, for a job that is too large for one machine.

Each takes the folder of `roctape export --to parquet`, which every worker must be able to read, and
gives a pandas table with the fields of the command's report. They run on Dask's current client.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

__all__ = ["kernels", "steps", "stragglers"]

_NEVER = np.iinfo(np.int64).max


def _processes(folder: str) -> pd.DataFrame:
    try:
        processes = pd.read_parquet(f"{folder}/processes", columns=["process", "pid", "rank"])
    except FileNotFoundError as error:
        raise FileNotFoundError(
            f"{folder} is not a folder that `roctape export --to parquet` wrote"
        ) from error
    return processes.astype({"process": "int64", "rank": "Int64"}).sort_values("process")


def _read(folder: str, table: str, process: int, columns: list[str]) -> pd.DataFrame:
    try:
        return pd.read_parquet(f"{folder}/{table}/process={process}/data.parquet", columns=columns)
    except FileNotFoundError:
        return pd.DataFrame(columns=columns)


def kernels(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """GPU time by kernel, as `roctape report kernels`."""
    _processes(os.fspath(folder))
    rows = dd.read_parquet(f"{os.fspath(folder)}/kernels", columns=["name", "duration_ns"])
    rows = rows.assign(
        name=rows["name"].fillna("unknown kernel"), duration_ns=rows["duration_ns"].clip(lower=0)
    )
    names = {
        "count": "calls",
        "sum": "total_ns",
        "mean": "mean_ns",
        "min": "min_ns",
        "max": "max_ns",
        "std": "stddev_ns",
    }
    summary = (
        rows.groupby("name")["duration_ns"].agg(list(names)).compute().rename(columns=names).reset_index()
    )
    summary["percent"] = 100 * summary["total_ns"] / summary["total_ns"].sum()
    return summary.sort_values(["total_ns", "name"], ascending=[False, True], ignore_index=True)


def steps(folder: str | os.PathLike[str], step: str = "step") -> pd.DataFrame:
    """A row for each step of each process, as `roctape report steps --step STEP --by step`."""
    path = os.fspath(folder)
    parts = [dask.delayed(_steps_of)(path, process, step) for process in _processes(path).to_dict("records")]
    found = [part for part in dask.compute(*parts) if len(part)]
    if not found:
        raise ValueError(f"no whole range is named {step!r}")
    return pd.concat(found, ignore_index=True)


def _matcher(step: str) -> Callable[[str], Any]:
    numbered = re.escape(step).replace("N", r"(?:N|\d+)") + r"(?:[ #_:=-]*\d+)?"
    try:
        return re.compile(f"{numbered}|(?:{step})").fullmatch
    except re.error:
        return re.compile(numbered).fullmatch


def _steps_of(folder: str, process: dict[str, Any], step: str) -> pd.DataFrame:
    columns = ["start_ns", "end_ns", "name", "path", "kind", "cut_start", "cut_end"]
    ranges = _read(folder, "ranges", process["process"], columns).dropna(subset=["name"])
    is_step = _matcher(step)
    paths = ranges[["name", "path"]].drop_duplicates().itertuples(index=False)
    outermost = [
        path
        for name, path in paths
        if is_step(name) and not any(map(is_step, path[: -len(name)].split(" > ")[:-1]))
    ]
    is_whole = ~(ranges["cut_start"] | ranges["cut_end"]).astype(bool)
    is_own = ranges["kind"].isin(["push-pop", "start-stop"])
    ranges = ranges[ranges["path"].isin(outermost) & is_whole & is_own].sort_values(["start_ns", "end_ns"])
    if ranges.empty:
        return ranges
    begun, left = ranges["start_ns"].to_numpy("int64"), ranges["end_ns"].to_numpy("int64")

    work = _read(folder, "kernels", process["process"], ["launch_ns", "start_ns", "end_ns"])
    launched = work["launch_ns"].fillna(work["start_ns"]).to_numpy("int64")
    owner = np.searchsorted(begun, launched, side="right") - 1
    work = work.assign(owner=owner, ns=work["end_ns"] - work["start_ns"])[
        (owner >= 0) & (launched < left[owner])
    ]
    totals = work.groupby("owner").agg(
        kernels=("ns", "size"), kernel_ns=("ns", "sum"), end_ns=("end_ns", "max")
    )
    totals = totals.reindex(range(len(begun)), fill_value=0).astype("int64")

    # When the host runs ahead, a step starts once the one before it is done.
    done = np.maximum(left, totals["end_ns"].to_numpy())
    left_before, done_before = (np.concatenate([[_NEVER], times[:-1]]) for times in (left, done))
    start = np.where((left_before <= begun) & (done_before < done), np.maximum(begun, done_before), begun)
    times = {"start_ns": start, "duration_ns": done - start, "host_ns": left - begun}
    return pd.DataFrame({**process, "step": totals.index + 1, **times, **totals[["kernels", "kernel_ns"]]})


def stragglers(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """Each rank's waits in the collectives, as `roctape report ranks`. The straggler comes first."""
    path = os.fspath(folder)
    ranks = _processes(path).dropna(subset=["rank"]).groupby("rank")["process"].agg(list)
    parts = [dask.delayed(_collectives_of)(path, rank, processes) for rank, processes in ranks.items()]
    counts = dask.compute(*map(dask.delayed(len), parts))
    parts = [part for part, count in zip(parts, counts) if count]
    if len(parts) < 2:
        raise ValueError("no two ranks ran a communication kernel")
    matched = min(filter(None, counts))
    columns = dict.fromkeys(["number", "rank", "start_ns", "duration_ns"], "int64")
    rows = dd.from_delayed(parts, meta=columns)
    # Each collective's kernels meet in one partition.
    waits = rows[rows["number"] < matched].shuffle("number").map_partitions(_waits)
    summary = waits.groupby("rank").sum().compute().reset_index().assign(collectives=matched)
    return summary.sort_values(["caused_wait_ns", "rank"], ascending=[False, True], ignore_index=True)


def _collectives_of(folder: str, rank: int, processes: list[int]) -> pd.DataFrame:
    work = pd.concat(
        _read(folder, "kernels", process, ["start_ns", "end_ns", "category"]) for process in processes
    )
    work = work[work["category"] == "communication"].sort_values(["start_ns", "end_ns"], ignore_index=True)
    columns = {
        "number": work.index,
        "rank": rank,
        "start_ns": work["start_ns"],
        "duration_ns": work["end_ns"] - work["start_ns"],
    }
    return pd.DataFrame(columns, dtype="int64")


def _waits(rows: pd.DataFrame) -> pd.DataFrame:
    """The rank with the shortest kernel came last, and the others waited for as much as theirs were longer."""
    rows = rows.sort_values(
        ["duration_ns", "start_ns", "rank"], ascending=[True, False, True], ignore_index=True
    )
    wait_ns = rows["duration_ns"] - rows.groupby("number")["duration_ns"].transform("min")
    caused_ns = wait_ns.groupby(rows["number"]).transform("sum").where(~rows["number"].duplicated(), 0)
    waits = {
        "rank": rows["rank"],
        "wait_ns": wait_ns,
        "times_last": caused_ns > 0,
        "caused_wait_ns": caused_ns,
    }
    return pd.DataFrame(waits, dtype="int64")
