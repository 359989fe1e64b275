//! rocpd's tables. Any value may be null, which stands for unknown.

/// A column holds whole numbers, unless it ends in `:text`, `:real` or `:json`. Every table starts with
/// `id` and `guid`, but `metadata` has no `guid`.
pub(super) const TABLES: &[(&str, &str)] = &[
    ("metadata", "tag:text value:text"),
    ("string", "string:text"),
    (
        "info_node",
        "hash machine_id:text system_name:text hostname:text release:text version:text hardware_name:text \
         domain_name:text",
    ),
    ("info_process", "nid ppid pid init fini start end command:text environment:json extdata:json"),
    ("info_thread", "nid ppid pid tid name:text start end extdata:json"),
    (
        "info_agent",
        "nid pid type:text absolute_index logical_index type_index uuid name:text model_name:text \
         vendor_name:text product_name:text user_name:text extdata:json",
    ),
    ("info_queue", "nid pid name:text extdata:json"),
    ("info_stream", "nid pid name:text extdata:json"),
    (
        "info_pmc",
        "nid pid agent_id target_arch:text event_code instance_id name:text symbol:text description:text \
         long_description:text component:text units:text value_type:text block:text expression:text \
         is_constant is_derived extdata:json",
    ),
    (
        "info_code_object",
        "nid pid agent_id uri:text load_base load_size load_delta storage_type:text extdata:json",
    ),
    (
        "info_kernel_symbol",
        "nid pid code_object_id kernel_name:text display_name:text kernel_object kernarg_segment_size \
         kernarg_segment_alignment group_segment_size private_segment_size sgpr_count arch_vgpr_count \
         accum_vgpr_count extdata:json",
    ),
    ("track", "nid pid tid name_id extdata:json"),
    (
        "event",
        "category_id stack_id parent_stack_id correlation_id call_stack:json line_info:json extdata:json",
    ),
    ("arg", "event_id position type:text name:text value:text extdata:json"),
    ("pmc_event", "event_id pmc_id value:real extdata:json"),
    ("region", "nid pid tid start end name_id event_id extdata:json"),
    ("sample", "track_id timestamp event_id extdata:json"),
    (
        "kernel_dispatch",
        "nid pid tid agent_id kernel_id dispatch_id queue_id stream_id start end private_segment_size \
         group_segment_size workgroup_size_x workgroup_size_y workgroup_size_z grid_size_x grid_size_y \
         grid_size_z region_name_id event_id extdata:json",
    ),
    (
        "memory_copy",
        "nid pid tid start end name_id dst_agent_id dst_address src_agent_id src_address size queue_id \
         stream_id region_name_id event_id extdata:json",
    ),
    (
        "memory_allocate",
        "nid pid tid agent_id type:text level:text start end address size queue_id stream_id event_id \
         extdata:json",
    ),
];

/// SQLite allows 500 terms in one union.
const MAX_UNION_TERMS: usize = 256;

/// The table whose id a column holds. A process's id is its pid, and a thread's its tid.
pub(super) fn referent(column: &str) -> Option<&'static str> {
    Some(match column {
        "nid" => "info_node",
        "pid" => "info_process",
        "tid" => "info_thread",
        "agent_id" | "src_agent_id" | "dst_agent_id" => "info_agent",
        "queue_id" => "info_queue",
        "stream_id" => "info_stream",
        "pmc_id" => "info_pmc",
        "kernel_id" => "info_kernel_symbol",
        "track_id" => "track",
        "event_id" => "event",
        "name_id" | "region_name_id" | "category_id" => "string",
        _ => return None,
    })
}

/// One process's tables, in which `guid`, `nid` and `pid` fill themselves in.
pub(super) fn create_tables(suffix: &str, guid: &str, node: u64, pid: i64) -> String {
    let define = |column: &str| {
        let (name, kind) = column.split_once(':').unwrap_or((column, ""));
        let kind = match (name, kind) {
            ("guid", _) => format!("TEXT DEFAULT '{guid}'"),
            ("nid", _) => format!("INTEGER DEFAULT {node}"),
            ("pid", _) => format!("INTEGER DEFAULT {pid}"),
            (_, "json") => "TEXT DEFAULT '{}'".into(),
            (_, "") => "INTEGER".into(),
            _ => kind.to_uppercase(),
        };
        format!(", \"{name}\" {kind}")
    };
    let create = |&(table, columns): &(&str, &str)| {
        let guid = (table != "metadata").then_some("guid");
        let columns: String = guid.into_iter().chain(columns.split_whitespace()).map(define).collect();
        format!("CREATE TABLE rocpd_{table}{suffix} (id INTEGER PRIMARY KEY{columns});")
    };
    TABLES.iter().map(create).collect()
}

/// For each table, a view of its rows in all processes.
pub(super) fn create_unions(suffixes: &[String]) -> String {
    let create = |(table, _): &(&str, &str)| {
        let mut terms =
            Vec::from_iter(suffixes.iter().map(|suffix| format!("SELECT * FROM rocpd_{table}{suffix}")));
        while terms.len() > MAX_UNION_TERMS {
            let nested = |terms: &[String]| format!("SELECT * FROM ({})", terms.join(" UNION ALL "));
            terms = terms.chunks(MAX_UNION_TERMS).map(nested).collect();
        }
        format!("CREATE VIEW rocpd_{table} AS {};", terms.join(" UNION ALL "))
    };
    TABLES.iter().map(create).collect()
}
