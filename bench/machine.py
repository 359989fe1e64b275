"""Finds ROCm and the GPU, compiles the workload and the probe, and describes the machine."""

import os
import platform
import re
import shutil
from importlib.metadata import version
from pathlib import Path

from process import BenchError, Command, run

CHECKOUT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", CHECKOUT / "target")).resolve()
CACHE = TARGET / "bench"
ROCTAPE = TARGET / "release/roctape"
ROCM = Path(os.environ.get("ROCM_PATH", "/opt/rocm"))
HAS_GPU = Path("/dev/kfd").exists()
ON_GPU: Command = [] if HAS_GPU else [CHECKOUT / "tests/null-gpu/run"]
CORES = len(os.sched_getaffinity(0))


def compiled(source: str, name: str, flags: Command) -> Path:
    if not any(ROCM.glob("lib/librocprofiler-sdk.so*")):
        raise BenchError(f"{ROCM} holds no rocprofiler-sdk: set ROCM_PATH")
    names = [f"{ROCM}/llvm/bin/clang++", f"{ROCM}/bin/amdclang++", "clang++-19", "amdclang++", "clang++"]
    compiler = next(filter(None, map(shutil.which, names)), None)
    if not compiler:
        raise BenchError("HIP programs need clang++")
    paths = [f"-isystem{ROCM}/include", f"-L{ROCM}/lib", f"-Wl,-rpath,{ROCM}/lib"]
    draft = CACHE / f"draft-{os.getpid()}"
    run([compiler, "-O2", "-g", "-pthread", *paths, *flags, CHECKOUT / source, "-o", draft])
    return draft.replace(CACHE / name)


def build_launches() -> Path:
    device = [f"--offload-arch={'native' if HAS_GPU else 'gfx90a'}", "-nogpulib", f"--rocm-path={ROCM}"]
    libraries = ["-Wl,--no-as-needed", "-lamdhip64", "-lrocprofiler-sdk-roctx"]
    return compiled("samples/launches.c", "launches", ["-x", "hip", *device, *libraries])


def build_probe() -> Path:
    flags = [
        "-std=c++17",
        "-shared",
        "-fPIC",
        "-D__HIP_PLATFORM_AMD__",
        "-Wl,--no-as-needed",
        "-lrocprofiler-sdk",
    ]
    return compiled("bench/table_probe.cpp", "libtable_probe.so", flags)


def describe() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{model[1] if model else platform.machine()}, {CORES} cores, {memory:.0f} GiB, "
        f"Linux {platform.release()}; {run([ROCTAPE, '--version']).output.strip()}, DuckDB {version('duckdb')}"
    )
