"""A second reader of trace files, written from docs/format.md and docs/tables.md alone.

`reader.py FILE` prints each row as a line of JSON. It shares no code with roctape and takes the
tables from docs/tables.md, so where the two agree, the specification is enough to read a trace.
It skips segments that fail their CRC, and trusts the payloads that pass. It needs no index, but
holds any that it meets to the specification.
"""

import json
import re
import struct
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

FILE_MAGIC = b"\x89ROCTAPE"
SEGMENT_MAGIC = b"\xf5SEG"
SEGMENT_HEADER = struct.Struct("<4sIHHIQQII")
COLUMN = struct.Struct("<QIHBB")
INDEX_TABLE = 65535
TABLES_PAGE = Path(__file__).resolve().parents[2] / "docs" / "tables.md"

Cell = int | float | bool | str | list[str] | None


@dataclass
class Column:
    name: str
    cell: str
    choices: dict[int, str]


@dataclass
class Table:
    name: str
    columns: list[Column]


def documented_tables() -> dict[int, Table]:
    tables = {}
    for section in TABLES_PAGE.read_text(encoding="utf-8").split("\n## ")[1:]:
        columns = [
            Column(
                name,
                cell,
                {int(n): c for n, c in re.findall(r"(\d+) `(.+?)`", meaning)},
            )
            for name, cell, meaning in re.findall(r"\| \d+ \| `(\w+)` \| (\w+) \| (.*)", section)
        ]
        tables[int(re.findall(r"Table (\d+),", section)[0])] = Table(section.split()[0], columns)
    return tables


def u32(data: bytes, at: int) -> int:
    return int(struct.unpack_from("<I", data, at)[0])


def lz4(block: bytes, size: int) -> bytes:
    source = iter(block)

    def length(nibble: int) -> int:
        total, more = nibble, nibble == 15
        while more:
            byte = next(source)
            total, more = total + byte, byte == 255
        return total

    out = bytearray()
    for token in source:
        out.extend([next(source) for _ in range(length(token >> 4))])
        low = next(source, None)
        if low is None:
            break
        distance = low | next(source) << 8
        for _ in range(length(token & 15) + 4):
            out.append(out[-distance])
    if len(out) != size:
        raise ValueError(f"a block holds {len(out)} bytes, not {size}")
    return bytes(out)


class Payload:
    """The root table of a FlatBuffer."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.table = u32(data, 0)
        vtable = self.table - struct.unpack_from("<i", data, self.table)[0]
        slots = struct.unpack_from("<H", data, vtable)[0] // 2 - 2
        offsets = struct.unpack_from(f"<{slots}H", data, vtable + 4)
        self.fields = {slot: self.table + at for slot, at in enumerate(offsets) if at}

    def number(self, slot: int) -> int:
        return u32(self.data, self.fields[slot]) if slot in self.fields else 0

    def vector(self, slot: int, item_bytes: int = 1) -> bytes:
        if slot not in self.fields:
            return b""
        start = self.fields[slot] + self.number(slot)
        return self.data[start + 4 : start + 4 + u32(self.data, start) * item_bytes]


def unzigzag(n: int) -> int:
    return (n >> 1) ^ -(n & 1)


def words_by_position(payload: Payload, rows: int) -> dict[int, list[int]]:
    columns, data = {}, payload.vector(1)
    for base, len_bytes, position, coding, planes in COLUMN.iter_unpack(payload.vector(0, 16)):
        if planes == 0:
            columns[position] = [base] * rows
            continue
        plain, data = lz4(data[:len_bytes], planes * rows), data[len_bytes:]
        words, word = [], base
        for row in range(rows):
            stored = int.from_bytes(plain[row::rows], "little")
            word = (word + unzigzag(stored) if coding == 1 else base + stored) % 2**64
            words.append(word)
        columns[position] = words
    return columns


def paths(payload: Payload) -> list[list[str]]:
    """Each text after its parents, by its number."""
    block = lz4(payload.vector(2), payload.number(4))
    found: list[list[str]] = [[]]
    at = 0
    for _ in range(payload.number(3)):
        parent, end = u32(block, at), at + 8 + u32(block, at + 4)
        found.append([*found[parent], block[at + 8 : end].decode(errors="replace")])
        at = end
    return found


def cell(column: Column, word: int, texts: list[list[str]]) -> Cell:
    match column.cell:
        case "unsigned":
            return word
        case "signed":
            return unzigzag(word)
        case "real":
            return float(struct.unpack("<d", struct.pack("<Q", word))[0])
        case "optional":
            return word - 1 if word else None
        case "flag":
            return word != 0
        case "choice":
            return column.choices.get(word)
        case "text":
            return texts[word][-1] if word else None
        case "path":
            return texts[word]
    raise ValueError(f"docs/format.md has no cell called {column.cell}")


@dataclass
class Segment:
    start: int
    end: int
    table: int
    is_open: bool
    is_linked: bool
    rows: int
    min_ns: int
    max_ns: int


@dataclass
class IndexCheck:
    """Works out each index segment's rows from the segments before it."""

    seen: list[Segment] = field(default_factory=list)
    # The level, the stretch's start and the segment of each index segment that has no parent yet.
    roots: list[tuple[int, int, Segment]] = field(default_factory=list)

    def within(self, start: int, end: int) -> list[Segment]:
        return [one for one in self.seen if start <= one.start < end]

    def summary(self, start: int, child: Segment) -> Iterator[list[int]]:
        inside = self.within(start, child.start)
        for nth, key in enumerate(sorted({(one.table, one.is_open) for one in inside})):
            alike = [one for one in inside if (one.table, one.is_open) == key]
            first, last = min(one.min_ns for one in alike), max(one.max_ns for one in alike)
            sizes = [child.end - start, 0 if nth else child.end - child.start]
            yield [*sizes, *key, sum(one.rows for one in alike), first, last - first, 0]

    def add(self, segment: Segment, words: dict[int, list[int]]) -> None:
        if segment.table != INDEX_TABLE:
            self.seen.append(segment)
            return
        rows = [[words[at][row] if at in words else 0 for at in range(10)] for row in range(segment.rows)]
        level, start = rows[0][:2]
        children = [root for root in self.roots if root[1] >= start]
        expected = [row for _, begin, child in children for row in self.summary(begin, child)] or [
            [
                one.end - one.start,
                0,
                one.table,
                one.is_open,
                one.rows,
                one.min_ns,
                one.max_ns - one.min_ns,
                one.is_linked,
            ]
            for one in self.within(start, segment.start)
        ]
        if rows != [[level, start, *row] for row in expected] or any(c[0] != level - 1 for c in children):
            raise ValueError(f"the index segment at byte {segment.start} is wrong")
        self.roots[len(self.roots) - len(children) :] = [(level, start, segment)]


def segments(file: bytes) -> Iterator[tuple[Segment, bytes]]:
    """Each intact segment, with its payload."""
    at = 16
    while at + SEGMENT_HEADER.size <= len(file):
        header = SEGMENT_HEADER.unpack_from(file, at)
        magic, size, table, flags, rows, min_ns, max_ns, crc, own_crc = header
        intact = magic == SEGMENT_MAGIC and zlib.crc32(file[at : at + 36]) == own_crc
        in_limits = size <= 96 << 20 and 1 <= rows <= min(65536, 4 * size)
        if not (intact and in_limits and min_ns <= max_ns):
            at += 1
            continue
        at += SEGMENT_HEADER.size + size
        if at <= len(file) and zlib.crc32(file[at - size : at]) == crc:
            start = at - size - SEGMENT_HEADER.size
            yield (
                Segment(start, at, table, bool(flags & 1), bool(flags & 2), rows, min_ns, max_ns),
                file[at - size : at],
            )


def read(file: bytes) -> Iterator[dict[str, object]]:
    if not FILE_MAGIC.startswith(file[:8]):
        raise ValueError("not a trace file")
    if len(file) >= 16 and u32(file, 8) > 1:
        raise ValueError(f"format version {u32(file, 8)} is newer than 1")
    tables, index = documented_tables(), IndexCheck()
    for segment, data in segments(file):
        payload = Payload(data)
        words, texts = words_by_position(payload, segment.rows), paths(payload)
        index.add(segment, words)
        if table := tables.get(segment.table):
            for row in range(segment.rows):
                cells = {
                    column.name: cell(column, words[at][row] if at in words else 0, texts)
                    for at, column in enumerate(table.columns)
                }
                yield {"table": table.name, "open": segment.is_open, "cells": cells}


if __name__ == "__main__":
    for found_row in read(Path(sys.argv[1]).read_bytes()):
        print(json.dumps(found_row))
