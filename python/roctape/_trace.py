"""A trace's tables and reports, for a notebook. The command reads the trace, so every format that it knows works."""

from __future__ import annotations

import csv
import importlib
import json
import os
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roctape._command import Error, run

if TYPE_CHECKING:
    from pandas import DataFrame
    from pyarrow import Table


def _needs(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"this needs {error.name}: pip install 'roctape[tables]'") from error


def _flags(options: dict[str, object]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items() if value is not None]


class Trace:
    """What `load` returns."""

    def __init__(self, paths: list[str], flags: list[str]) -> None:
        self._paths = paths
        self._flags = flags
        self._export: tempfile.TemporaryDirectory[str] | None = None

    def __repr__(self) -> str:
        return f"<roctape.Trace {' '.join(self._paths + self._flags)}>"

    def _folder(self) -> Path:
        if self._export is None:
            export = tempfile.TemporaryDirectory(prefix="roctape-")
            run("export", *self._paths, *self._flags, "--to=parquet", f"--output={export.name}/tables")
            self._export = export
        return Path(self._export.name, "tables")

    @property
    def tables(self) -> list[str]:
        """The names of its tables. The first use of any converts the trace, into a temporary folder."""
        return sorted(entry.name for entry in self._folder().iterdir() if entry.is_dir())

    def arrow(self, table: str, columns: list[str] | None = None) -> Table:
        """A table, such as `kernels`, `calls` or `ranges`, with the rows of all processes."""
        dataset = _needs("pyarrow.dataset")
        if table not in self.tables:
            raise Error(f"there is no table {table!r}: choose from {', '.join(self.tables)}")
        rows = dataset.dataset(self._folder() / table, partitioning="hive")
        for column in set(columns or []) - set(rows.schema.names):
            raise Error(f"{table} has no column {column!r}: choose from {', '.join(rows.schema.names)}")
        return rows.to_table(columns=columns)

    def pandas(self, table: str, columns: list[str] | None = None) -> DataFrame:
        """Likewise. Whole numbers stay exact where some are unknown."""
        pandas, pyarrow = _needs("pandas"), _needs("pyarrow")
        exact = {pyarrow.int64(): pandas.Int64Dtype(), pyarrow.uint64(): pandas.UInt64Dtype()}
        return self.arrow(table, columns).to_pandas(types_mapper=exact.get)

    def report(self, kind: str, **options: object) -> DataFrame:
        """The rows of `roctape report KIND`. Its options are keywords: `report("idle", by="gap")`."""
        return self._rows("report", kind, *self._paths, *self._flags, *_flags(options))

    def sql(self, query: str) -> DataFrame:
        """The rows of `roctape sql`, which converts nothing."""
        return self._rows("sql", *self._flags, "--", *self._paths, query)

    def _rows(self, command: str, *arguments: str) -> DataFrame:
        pandas = _needs("pandas")
        answer = json.loads(run(command, "--format=json", *arguments))
        for warning in answer["warnings"]:
            warnings.warn(warning, stacklevel=3)
        if answer["rows"]:
            return pandas.DataFrame(answer["rows"])
        # Only CSV names the columns of an empty answer.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return pandas.DataFrame(
                columns=next(csv.reader(run(command, "--format=csv", *arguments).splitlines()), [])
            )


def load(
    trace: str | os.PathLike[str],
    *more: str | os.PathLike[str],
    since: str | None = None,
    until: str | None = None,
    window: int | None = None,
) -> Trace:
    """Opens a trace: roctape's folders or files, or another profiler's. Times are such as `"1.5s"`."""
    paths = [os.path.abspath(path) for path in (trace, *more)]
    for path in paths:
        if not os.path.exists(path):
            raise Error(f"{path} does not exist")
    return Trace(paths, _flags({"since": since, "until": until, "window": window}))
