//! Prints `docs/columns.md` from the tables as users see them, for `scripts/generate`.

use roctape_analyzer::flat::{self, Column};

const INTRODUCTION: &str = "# Columns

<!-- Written by scripts/generate from analyzer/src/flat. -->

The tables of [SQL queries](sql.md) and of a [Parquet export](export.md#parquet).

- Times are nanoseconds since the trace's first event, on one clock for all processes.
- What is unknown is null.
- In `ranges`, `cut_start` and `cut_end` are also set where a window cut the range.
- An id means something only within its process, so join on `process` too.
- An integer has 64 bits and a sign; an address has 64 bits and none.

Every table has these columns:
";

fn main() {
    let tables = flat::tables();
    let is_shared = |column: &&Column| [flat::PROCESS, "pid"].contains(&column.name.as_str());
    println!("{INTRODUCTION}");
    print(tables[0].columns.iter().filter(is_shared));
    for table in &tables {
        println!("\n## {}\n\n{}\n", table.name, table.doc);
        print(table.columns.iter().filter(|column| !is_shared(column)));
    }
}

fn print<'a>(columns: impl Iterator<Item = &'a Column>) {
    println!("| Column | Type | Meaning |\n|---|---|---|");
    for column in columns {
        let kind = column.kind.name();
        println!("| `{}` | {kind} | {} |", column.name, column.doc);
    }
}
