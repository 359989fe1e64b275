"""page_through.py ROCTAPE TRACE: prints each kernel's count and total time, as three tools' pages give them."""

import asyncio
import json
import sys
from collections.abc import Iterable
from typing import Any

from mcp import Client, StdioServerParameters

Row = dict[str, Any]


async def all_rows(client: Client, tool: str, arguments: Row) -> list[Row]:
    rows: list[Row] = []
    offset, pages = 0, 0
    while offset is not None:
        result = await client.call_tool(tool, {**arguments, "offset": offset})
        assert not result.is_error, result.content
        page = result.structured_content
        assert page["effectiveLimit"] == min(arguments["limit"], 1000)
        rows += page["rows"]
        offset, pages = page["nextOffset"], pages + 1
    assert pages > 1 and len(rows) == page["total"]
    return rows


def totals(parts: Iterable[tuple[str, int, int]]) -> dict[str, tuple[int, int]]:
    by_name: dict[str, tuple[int, int]] = {}
    for name, calls, total_ns in parts:
        before = by_name.get(name, (0, 0))
        by_name[name] = (before[0] + calls, before[1] + total_ns)
    return by_name


async def main(roctape: str, trace: str) -> None:
    query = "SELECT name, count(*) AS calls, sum(duration_ns) AS total_ns FROM kernels GROUP BY name"
    async with Client(StdioServerParameters(command=roctape, args=["mcp"])) as client:
        assert {"report", "events", "sql"} <= {tool.name for tool in (await client.list_tools()).tools}
        report = await all_rows(client, "report", {"trace": trace, "kind": "kernels", "limit": 4})
        sql = await all_rows(client, "sql", {"trace": trace, "query": query, "limit": 4})
        columns = ["name", "duration_ns"]
        events = await all_rows(client, "events", {"trace": trace, "columns": columns, "limit": 5000})
    paged = {
        "report": totals((row["name"], row["calls"], row["total_ns"]) for row in report),
        "sql": totals((row["name"], row["calls"], row["total_ns"]) for row in sql),
        "events": totals((row["name"], 1, row["duration_ns"]) for row in events),
    }
    json.dump(paged, sys.stdout)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
