"""Prints, as JSON, each kernel's counter means and derived metrics in a run's CSV files.

    counter_metrics.py ARCHITECTURE COMPUTE_UNITS DIES FILE...

It shares nothing with roctape: the arithmetic follows rocprofiler-compute's and the SDK's.
"""

import csv
import gzip
import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from statistics import fmean

# A counter's value, and the nanoseconds of the dispatch that it came from.
Sample = tuple[float, int | None]


def samples(path: str) -> Iterator[tuple[str, str, Sample]]:
    with (gzip.open if path.endswith(".gz") else open)(path, "rt") as file:
        for row in csv.DictReader(file):
            kernel = row.get("Kernel_Name") or row["KernelName"]
            kernel = kernel.removesuffix(" [clone .kd]").removesuffix(".kd")
            timed = "End_Timestamp" in row
            ns = int(row["End_Timestamp"]) - int(row["Start_Timestamp"]) if timed else None
            if "Counter_Name" in row:
                yield kernel, row["Counter_Name"], (float(row["Counter_Value"]), ns)
                continue
            for name, cell in row.items():
                is_counter = name.startswith(("SQ_", "TCC_", "TCP_", "GRBM_", "VALU", "LDSBank"))
                if cell and (is_counter or name.endswith("_SIZE")):
                    yield kernel, name, (float(cell), ns)


def metrics(
    counters: dict[str, list[Sample]], architecture: str, units: int, dies: int
) -> dict[str, float | None]:
    used: set[str] = set()

    def c(name: str) -> float:
        used.add(name)
        return fmean(value for value, _ in counters[name])

    def per_second(amount: float) -> float:
        times = [ns for name in used for _, ns in counters[name] if ns is not None]
        return amount / (sum(times) / len(times) * 1e-9)

    ea = "TCC_EA_" if architecture == "gfx90a" else "TCC_EA0_"

    def read() -> float:
        if "FETCH_SIZE" in counters:
            return c("FETCH_SIZE") * 1024
        large = 0 if architecture == "gfx90a" else c("TCC_BUBBLE_sum")
        return c(ea + "RDREQ_sum") * 64 - c(ea + "RDREQ_32B_sum") * 32 + large * 64

    def written() -> float:
        if "WRITE_SIZE" in counters:
            return c("WRITE_SIZE") * 1024
        return (c(ea + "WRREQ_sum") + c(ea + "WRREQ_64B_sum")) * 32

    def flops() -> float:
        weights = {"ADD": 64, "MUL": 64, "TRANS": 64, "FMA": 128}
        vector = sum(
            weight * c(f"SQ_INSTS_VALU_{kind}_F{bits}")
            for kind, weight in weights.items()
            for bits in (16, 32, 64)
        )
        matrix = [name for name in counters if "MFMA_MOPS" in name and "I8" not in name]
        return vector + 512 * sum(map(c, matrix))

    def of_cycles(name: str) -> float:
        return 100 * c(name) * dies / (c("GRBM_GUI_ACTIVE") * units)

    def or_else(given: str, work_out: Callable[[], float]) -> Callable[[], float]:
        return lambda: c(given) if given in counters else work_out()

    def l1_misses() -> float:
        kinds = ("READ", "WRITE", "ATOMIC_WITH_RET", "ATOMIC_WITHOUT_RET")
        return sum(c(f"TCP_TCC_{kind}_REQ_sum") for kind in kinds)

    def l2_hits() -> float:
        if "TCC_HIT_sum" not in counters:
            return c("L2CacheHit")
        return 100 * (1 - c("TCC_MISS_sum") / (c("TCC_HIT_sum") + c("TCC_MISS_sum")))

    conflicts = "SQ_LDS_BANK_CONFLICT"
    formulas: dict[str, Callable[[], float]] = {
        "l2_hit_percent": l2_hits,
        "vl1d_hit_percent": lambda: 100 * (1 - l1_misses() / c("TCP_TOTAL_CACHE_ACCESSES_sum")),
        "hbm_read_bytes_per_second": lambda: per_second(read()),
        "hbm_write_bytes_per_second": lambda: per_second(written()),
        "hbm_bytes_per_second": lambda: per_second(read() + written()),
        "l2_bytes_per_second": lambda: per_second(c("TCC_REQ_sum") * 128),
        "lds_conflicts_per_access": lambda: c(conflicts) / (c("SQ_LDS_IDX_ACTIVE") - c(conflicts)),
        "lds_conflict_percent": or_else("LDSBankConflict", lambda: of_cycles(conflicts)),
        "occupancy_percent": or_else("OccupancyPercent", lambda: of_cycles("SQ_WAVE_CYCLES") / 8),
        "valu_busy_percent": or_else("VALUBusy", lambda: of_cycles("SQ_ACTIVE_INST_VALU")),
        "valu_lanes_percent": or_else(
            "VALUUtilization", lambda: c("SQ_THREAD_CYCLES_VALU") / c("SQ_ACTIVE_INST_VALU") / 0.64
        ),
        "flops_per_second": lambda: per_second(flops()),
        "flops_per_byte": lambda: flops() / (read() + written()),
    }
    results: dict[str, float | None] = {}
    for key, formula in formulas.items():
        used.clear()
        try:
            results[key] = formula()
        except (KeyError, ZeroDivisionError):
            results[key] = None
    return results


def main() -> None:
    architecture, units, dies, *paths = sys.argv[1:]
    kernels: dict[str, dict[str, list[Sample]]] = defaultdict(dict)
    for path in paths:
        for kernel, name, sample in samples(path):
            kernels[kernel].setdefault(name, []).append(sample)
    results = {
        kernel: {
            "means": {name: fmean(value for value, _ in each) for name, each in counters.items()},
            "metrics": metrics(counters, architecture, int(units), int(dies)),
        }
        for kernel, counters in kernels.items()
    }
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
