//! The views that rocpd's tools and users query, generated from lists of their columns.
//!
//! A column is `name`, or `name=source`. A source is a path such as `kernel_id.display_name`, in which
//! each step but the last holds the id of a row of another table. `$key` reads a key of the JSON there,
//! and sources can be combined with `-` or `*`. `@word` stands for one of [`GROUPS`].

use super::schema::referent;

const GROUPS: &[(&str, &str)] = &[
    ("category", "category=event_id.category_id.string"),
    ("span", "start end duration=end-start"),
    ("stack", "stack_id=event_id.stack_id parent_stack_id=event_id.parent_stack_id"),
    ("ids", "@stack corr_id=event_id.correlation_id"),
    (
        "event",
        "event_id @ids extdata=event_id.extdata call_stack=event_id.call_stack line_info=event_id.line_info",
    ),
    (
        "sample",
        "id guid @category name=track_id.name_id.string nid=track_id.nid pid=track_id.pid tid=track_id.tid",
    ),
    (
        "node",
        "nid machine_id=nid.machine_id system_name=nid.system_name hostname=nid.hostname \
         system_release=nid.release system_version=nid.version guid ppid pid",
    ),
    (
        "agent",
        "agent_abs_index=agent_id.absolute_index agent_log_index=agent_id.logical_index \
         agent_type_index=agent_id.type_index agent_type=agent_id.type",
    ),
    (
        "registers",
        "vgpr_count=kernel_id.arch_vgpr_count accum_vgpr_count=kernel_id.accum_vgpr_count \
         sgpr_count=kernel_id.sgpr_count",
    ),
];

/// Its name, the rows that it shows, its columns, and what follows them.
type View = (&'static str, &'static str, &'static str, &'static str);

const COUNTER_ROWS: &str = "(SELECT c.id AS value_id, c.pmc_id, c.value, k.* \
                            FROM rocpd_pmc_event c JOIN rocpd_kernel_dispatch k USING (guid, event_id))";
const SUMMED_COUNTER_ROWS: &str = "(SELECT min(c.id) AS value_id, c.pmc_id, sum(c.value) AS value, k.* \
                                   FROM rocpd_pmc_event c JOIN rocpd_kernel_dispatch k USING (guid, event_id) \
                                   GROUP BY guid, event_id, c.pmc_id)";

const VIEWS: &[View] = &[
    (
        "code_objects",
        "rocpd_info_code_object",
        "id guid nid pid agent_abs_index=agent_id.absolute_index uri load_base load_size load_delta \
         storage_type_str=storage_type code_object_size=extdata$size storage_type=extdata$storage_type \
         memory_base=extdata$memory_base memory_size=extdata$memory_size",
        "",
    ),
    (
        "kernel_symbols",
        "rocpd_info_kernel_symbol",
        "id guid nid pid code_object_id kernel_name display_name kernel_object kernarg_segment_size \
         kernarg_segment_alignment group_segment_size private_segment_size sgpr_count arch_vgpr_count \
         accum_vgpr_count kernel_symbol_size=extdata$size kernel_id=id \
         kernel_code_entry_byte_offset=extdata$kernel_code_entry_byte_offset formatted_kernel_name=display_name \
         demangled_kernel_name=display_name truncated_kernel_name=extdata$truncated_kernel_name \
         kernel_address=extdata$kernel_address",
        "",
    ),
    ("processes", "rocpd_info_process", "@node init start end fini command", ""),
    ("threads", "rocpd_info_thread", "@node tid start end name", ""),
    ("regions", "rocpd_region", "id guid @category name=name_id.string nid pid tid @span @event", ""),
    (
        "region_args",
        "(SELECT r.id, guid, nid, pid, type, name, value FROM rocpd_arg JOIN rocpd_region r USING (guid, event_id))",
        "id guid nid pid type name value",
        "",
    ),
    ("samples", "rocpd_sample", "@sample timestamp @event", ""),
    (
        "sample_regions",
        "rocpd_sample",
        "@sample start=timestamp end=timestamp duration=timestamp-timestamp @event",
        "",
    ),
    (
        "kernels",
        "rocpd_kernel_dispatch",
        "id guid tid @category region=region_name_id.string name=kernel_id.display_name nid pid @agent \
         code_object_id=kernel_id.code_object_id kernel_id dispatch_id stream_id queue_id queue=queue_id.name \
         stream=stream_id.name @span grid_x=grid_size_x grid_y=grid_size_y grid_z=grid_size_z \
         workgroup_x=workgroup_size_x workgroup_y=workgroup_size_y workgroup_z=workgroup_size_z \
         lds_size=group_segment_size scratch_size=private_segment_size @registers \
         static_lds_size=kernel_id.group_segment_size static_scratch_size=kernel_id.private_segment_size @ids",
        "",
    ),
    (
        "pmc_info",
        "rocpd_info_pmc",
        "id guid nid pid agent_abs_index=agent_id.absolute_index is_constant is_derived name description block \
         expression",
        "",
    ),
    (
        "pmc_events",
        COUNTER_ROWS,
        "id=value_id guid pmc_id event_id @category name=kernel_id.display_name nid pid dispatch_id @span \
         counter_name=pmc_id.name counter_value=value",
        "",
    ),
    (
        "events_args",
        "rocpd_arg",
        "event_id @category @stack correlation_id=event_id.correlation_id arg_position=position arg_type=type \
         arg_name=name arg_value=value call_stack=event_id.call_stack line_info=event_id.line_info extdata",
        "",
    ),
    (
        "stream_args",
        "(SELECT *, json_extract(extdata, '$.stream_id') AS stream_id FROM rocpd_arg)",
        "argument_id=id event_id arg_position=position arg_type=type arg_value=value stream_id nid=stream_id.nid \
         pid=stream_id.pid stream_name=stream_id.name extdata=stream_id.extdata",
        "WHERE own.stream_id NOT NULL",
    ),
    (
        "memory_copies",
        "rocpd_memory_copy",
        "id guid @category nid pid tid @span name=name_id.string region_name=region_name_id.string stream_id \
         queue_id stream_name=stream_id.name queue_name=queue_id.name size \
         dst_device=dst_agent_id.name dst_agent_abs_index=dst_agent_id.absolute_index \
         dst_agent_log_index=dst_agent_id.logical_index dst_agent_type_index=dst_agent_id.type_index \
         dst_agent_type=dst_agent_id.type dst_address \
         src_device=src_agent_id.name src_agent_abs_index=src_agent_id.absolute_index \
         src_agent_log_index=src_agent_id.logical_index src_agent_type_index=src_agent_id.type_index \
         src_agent_type=src_agent_id.type src_address @ids",
        "",
    ),
    (
        "memory_allocations",
        "rocpd_memory_allocate",
        "id guid @category nid pid tid @span type level agent_name=agent_id.name @agent address size queue_id \
         queue_name=queue_id.name stream_id stream_name=stream_id.name @ids",
        "",
    ),
    (
        "scratch_memory",
        "rocpd_memory_allocate",
        "id guid nid pid operation=type agent_name=agent_id.name @agent queue_id tid alloc_flags=extdata$flags \
         @span size address correlation_id=event_id.correlation_id @ids @category event_extdata=event_id.extdata",
        "WHERE own.level = 'SCRATCH' ORDER BY own.start",
    ),
    (
        "counters_collection",
        SUMMED_COUNTER_ROWS,
        "id=value_id guid dispatch_id kernel_id event_id correlation_id=event_id.correlation_id @stack pid tid \
         agent_id @agent queue_id grid_size_x grid_size_y grid_size_z grid_size=grid_size_x*grid_size_y*grid_size_z \
         kernel_name=kernel_id.display_name kernel_region=region_name_id.string workgroup_size_x workgroup_size_y \
         workgroup_size_z workgroup_size=workgroup_size_x*workgroup_size_y*workgroup_size_z \
         lds_block_size=group_segment_size scratch_size=private_segment_size @registers counter_name=pmc_id.name \
         counter_symbol=pmc_id.symbol component=pmc_id.component description=pmc_id.description block=pmc_id.block \
         expression=pmc_id.expression value_type=pmc_id.value_type counter_id=pmc_id value start end \
         is_constant=pmc_id.is_constant is_derived=pmc_id.is_derived duration=end-start @category nid \
         extdata=event_id.extdata code_object_id=kernel_id.code_object_id",
        "",
    ),
];

pub(super) fn create_all() -> String {
    let create = |&(name, rows, columns, rest): &View| {
        format!("CREATE VIEW {name} AS {} {rest};", select(rows, columns))
    };
    let both =
        "CREATE VIEW regions_and_samples AS SELECT * FROM regions UNION ALL SELECT * FROM sample_regions;";
    let named = [
        select("rocpd_kernel_dispatch", "name=kernel_id.display_name duration=end-start"),
        select("rocpd_memory_copy", "name=name_id.string duration=end-start"),
        select("rocpd_region", "name=name_id.string duration=end-start"),
    ];
    let others = [both.into(), ranking("top_kernels", &named[..1]), ranking("top", &named), busy()];
    VIEWS.iter().map(create).chain(others).collect()
}

/// A device's summed time, as a share of the time from the first GPU work of all to the last.
fn busy() -> String {
    let kernels = select("rocpd_kernel_dispatch", "guid agent_id type=agent_id.type began=start ended=end");
    let copies = select("rocpd_memory_copy", "guid dst_agent_id type=dst_agent_id.type start end");
    format!(
        "CREATE VIEW busy AS SELECT *, CAST(GpuTime AS REAL) / WallTime AS Busy FROM (
           SELECT agent_id, type, sum(ended - began) AS GpuTime,
             max(max(ended)) OVER () - min(min(began)) OVER () AS WallTime
           FROM ({kernels} UNION ALL {copies}) GROUP BY agent_id, guid);"
    )
}

/// Totals by name, in microseconds. The mean is cut to whole nanoseconds.
fn ranking(name: &str, rows: &[String]) -> String {
    format!(
        "CREATE VIEW {name} (name, total_calls, total_duration, average, percentage) AS
         SELECT name, calls, ns / 1e3, ns / calls / 1e3, 1e2 * ns / sum(ns) OVER ()
         FROM (SELECT name, count(*) AS calls, sum(duration) AS ns FROM ({}) GROUP BY name) ORDER BY ns DESC;",
        rows.join(" UNION ALL ")
    )
}

fn expand(columns: &'static str) -> Vec<&'static str> {
    let group = |word: &str| GROUPS.iter().find(|(name, _)| word.strip_prefix('@') == Some(name));
    columns
        .split_whitespace()
        .flat_map(|word| group(word).map_or(vec![word], |(_, inner)| expand(inner)))
        .collect()
}

fn select(rows: &str, columns: &'static str) -> String {
    let mut joins = Vec::new();
    let define = |column: &str| {
        let (name, source) = column.split_once('=').unwrap_or((column, column));
        let operator = if source.contains('-') { "-" } else { "*" };
        let operands = Vec::from_iter(source.split(operator).map(|path| resolve(path, &mut joins)));
        format!("{} AS \"{name}\"", operands.join(&format!(" {operator} ")))
    };
    let columns = Vec::from_iter(expand(columns).into_iter().map(define)).join(",\n  ");
    format!("SELECT\n  {columns}\nFROM {rows} own{}", joins.concat())
}

/// The SQL for a path, which adds the joins that it needs.
fn resolve(path: &str, joins: &mut Vec<String>) -> String {
    if let Some((path, key)) = path.split_once('$') {
        return format!("json_extract({}, '$.{key}')", resolve(path, joins));
    }
    let (mut row, mut rest) = (String::from("own"), path);
    while let Some((step, after)) = rest.split_once('.') {
        let (table, next) = (referent(step).expect("a column that holds ids"), format!("{row}_{step}"));
        let join = format!(
            "\nLEFT JOIN rocpd_{table} {next} ON ({next}.guid, {next}.id) = (own.guid, {row}.{step})"
        );
        joins.extend((!joins.contains(&join)).then_some(join));
        (row, rest) = (next, after);
    }
    format!("{row}.\"{rest}\"")
}
