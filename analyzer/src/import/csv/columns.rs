//! The columns of all the tools' tables, under every name that they go by.

/// How a column's cells are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Type {
    Unread,
    Integer,
    Real,
    Text,
    /// Text that keeps the spaces inside its quotes.
    Message,
}

macro_rules! columns {
    ($($column:ident: $type:ident = $($name:literal)|+,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(super) enum Column { $($column),+ }

        impl Column {
            pub const COUNT: usize = [$(Self::$column),+].len();

            /// `key` is a heading as [`key`] gives it.
            pub fn named(key: &str) -> Option<Self> {
                match key {
                    $($($name)|+ => Some(Self::$column),)+
                    _ => None,
                }
            }

            pub fn cell_type(self) -> Type {
                match self { $(Self::$column => Type::$type),+ }
            }
        }
    };
}

columns! {
    // Who and when.
    Guid: Text = "guid",
    Pid: Integer = "processid" | "pid",
    Thread: Integer = "threadid" | "tid",
    Correlation: Integer = "correlationid",
    Start: Integer = "starttimestamp" | "beginns",
    End: Integer = "endtimestamp" | "endns" | "stoptimestamp",
    Kind: Unread = "kind",
    Domain: Text = "domain",
    Function: Message = "function",
    Operation: Text = "operation",
    // Kernels.
    KernelName: Text = "kernelname",
    Dispatch: Integer = "dispatchid",
    Agent: Text = "agentid",
    Gpu: Text = "gpuid",
    Queue: Integer = "queueid",
    Stream: Integer = "streamid",
    GridX: Integer = "gridsizex" | "gridsize" | "grd",
    GridY: Integer = "gridsizey",
    GridZ: Integer = "gridsizez",
    WorkgroupX: Integer = "workgroupsizex" | "workgroupsize" | "wgr",
    WorkgroupY: Integer = "workgroupsizey",
    WorkgroupZ: Integer = "workgroupsizez",
    StaticLds: Integer = "ldsblocksize",
    Lds: Integer = "groupsegmentsize" | "ldsperworkgroup" | "lds",
    Scratch: Integer = "scratchsize" | "privatesegmentsize" | "scratchperworkitem" | "scr",
    Vgprs: Integer = "vgprcount" | "archvgpr" | "vgpr",
    Agprs: Integer = "accumvgprcount" | "accumvgpr",
    Sgprs: Integer = "sgprcount" | "sgpr",
    Xcc: Integer = "xccindex",
    CounterName: Text = "countername",
    CounterValue: Real = "countervalue",
    // Memory.
    Direction: Text = "direction",
    SourceAgent: Text = "sourceagentid",
    DestinationAgent: Text = "destinationagentid",
    Bytes: Integer = "allocationsize" | "bytes",
    Address: Integer = "address",
    Flags: Integer = "allocflags",
    // PC samples.
    SampleTime: Integer = "sampletimestamp",
    ExecMask: Integer = "execmask",
    Instruction: Text = "instruction",
    Comment: Text = "instructioncomment",
    Issued: Integer = "waveissuedinstruction",
    InstructionType: Text = "instructiontype",
    StallReason: Text = "stallreason",
    Waves: Integer = "wavecount",
    // Devices, in agent_info.csv and sysinfo.csv.
    Node: Integer = "nodeid",
    LogicalNode: Integer = "logicalnodeid",
    AgentType: Text = "agenttype",
    Name: Text = "name" | "gpuarch",
    Product: Text = "productname" | "gpumodel",
    ComputeUnits: Integer = "cucount" | "cupergpu",
    SimdsPerUnit: Integer = "simdpercu",
    WavesPerSimd: Integer = "maxwavespersimd",
    WaveSize: Integer = "wavefrontsize" | "wavesize",
    LdsKib: Integer = "ldssizeinkb",
    ClockMhz: Integer = "maxengineclkfcompute" | "maxsclk",
    Location: Integer = "locationid",
    Workload: Unread = "workloadname",
    Command: Text = "command",
    Host: Text = "hostname",
    // What only tells tables apart, or must not pass for a counter.
    TotalTime: Unread = "totaldurationns" | "sumns" | "durationnsec",
    Timestamp: Unread = "timestamp",
    Other: Unread = "kernelid" | "queueindex" | "sig" | "obj" | "fbar" | "dispatchns" | "completens"
        | "durationns" | "duration" | "index" | "level" | "unnamed" | "key" | "node" | "",
}

/// A heading without its case, spaces and punctuation.
pub(super) fn key(heading: &[u8]) -> String {
    heading
        .iter()
        .filter(|byte| byte.is_ascii_alphanumeric())
        .map(|byte| char::from(byte.to_ascii_lowercase()))
        .collect()
}

/// Where rocprof has the dispatch id, as `Index`. pandas puts an index of its own before the first column.
pub(super) fn rocprof_index(keys: &[String]) -> Option<usize> {
    let has = |column| keys.iter().any(|key| Column::named(key) == Some(column));
    keys.iter().rposition(|key| key == "index").filter(|_| has(Column::Gpu) && !has(Column::Dispatch))
}

/// Whether a heading can be a counter's. Joining passes leaves copies of other columns, such as `obj_2`.
/// A user's own column shows by a unit of time, or by its small first letter if the header `has_capitals`.
pub(super) fn may_name_counter(heading: &str, has_capitals: bool) -> bool {
    let last_word = heading.rsplit(|letter: char| !letter.is_alphanumeric()).find(|word| !word.is_empty());
    let is_time = |word: &str| ["ns", "us", "µs", "ms", "s", "sec"].contains(&&*word.to_lowercase());
    let is_users = last_word.is_some_and(is_time) || has_capitals && heading.starts_with(char::is_lowercase);
    let key = key(heading.as_bytes());
    !is_users && Column::named(key.trim_end_matches(|letter: char| letter.is_ascii_digit())).is_none()
}
