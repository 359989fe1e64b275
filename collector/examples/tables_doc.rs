//! Prints `docs/tables.md` from the tables' declarations, for `scripts/generate`.

use roctape_collector::format::{Column, INDEX, Meaning, Shape, Storage, tables};

fn main() {
    println!("# Tables\n");
    println!("<!-- Written by scripts/generate from collector/src/format/tables/. -->\n");
    println!("The tables of a trace file. [The format](format.md) explains shapes, cells and keys.");
    for table in tables::ALL.iter().chain([&INDEX]) {
        let shape = match table.shape {
            Shape::Definition => "definition",
            Shape::Instant => "instant",
            Shape::Span => "span",
            Shape::Untimed => "untimed",
        };
        println!("\n## {}\n\nTable {}, {shape}. {}\n", table.name, table.id, table.doc);
        println!("| Position | Column | Cell | Meaning |\n|---|---|---|---|");
        for (position, column) in table.columns.iter().enumerate() {
            println!("| {position} | `{}` | {} | {} |", column.name, cell(column), meaning(column));
        }
    }
}

fn cell(column: &Column) -> &'static str {
    match column.storage {
        Storage::Unsigned => "unsigned",
        Storage::Signed => "signed",
        Storage::Optional => "optional",
        Storage::Flag => "flag",
        Storage::Real => "real",
        Storage::Text if column.meaning == Meaning::Path => "path",
        Storage::Text => "text",
        Storage::Choice(_) => "choice",
    }
}

fn meaning(column: &Column) -> String {
    let more = match (column.storage, column.meaning) {
        (Storage::Choice(names), _) => {
            let numbered: Vec<_> = (1..).zip(names).map(|(word, name)| format!("{word} `{name}`")).collect();
            format!(" {}.", numbered.join(", "))
        }
        (_, Meaning::Symbol) => " An id of `symbols`.".into(),
        (_, Meaning::Operation) => " An id of `operations`.".into(),
        (_, Meaning::Device) => " An id of `devices`.".into(),
        _ => String::new(),
    };
    format!("{}{more}", column.doc)
}
