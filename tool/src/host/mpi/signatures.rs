//! Where each MPI function has its sizes, peers and communicator. The numbers are positions of parameters.

use roctape_collector::format::tables::Pattern;

use crate::host::wrapped::matches;

/// Local queries that a program may make millions of, and names that are no calls.
const LEFT_OUT: &[&str] = &[
    "*_c2f*",
    "*_f2c*",
    "*_f082*",
    "*_toint",
    "*_fromint",
    "Wtime",
    "Wtick",
    "Comm_rank",
    "Comm_size",
    "Comm_test_inter",
    "Type_*",
    "Get_address",
    "Get_count*",
    "Get_elements*",
    "Get_*version",
    "Aint_*",
    "Error_*",
    "Initialized",
    "Finalized",
    "Query_thread",
    "Is_thread_main",
    "Pcontrol",
    "*_attr",
    "Attr_*",
    "T_*",
];

#[derive(Clone, Copy)]
pub struct Size {
    pub count: usize,
    pub datatype: usize,
    pub spread: Spread,
}

#[derive(Clone, Copy)]
pub enum Spread {
    Once,
    /// The count is for each rank.
    Each,
    /// It points to a count for each rank.
    List,
}

#[derive(Clone, Copy)]
pub struct Message {
    pub size: Size,
    pub peer: usize,
    pub tag: usize,
}

#[derive(Clone, Copy)]
pub enum Effect {
    None,
    Starts,
    /// It returns a new communicator there.
    Creates(usize),
    Frees,
    /// It returns a message there, unless the flag before it says that none has come.
    Matches {
        message: usize,
        flag: Option<usize>,
    },
    /// It receives the message that its fourth argument points to.
    Collects {
        size: Size,
        status: Option<usize>,
    },
    Messages {
        sent: Option<Message>,
        received: Option<Message>,
        communicator: usize,
        status: Option<usize>,
    },
    Collective {
        pattern: Pattern,
        communicator: usize,
        size: Option<Size>,
        /// The root, and the size that counts there.
        root: Option<(usize, Size)>,
        /// What is sent, where that can be more than `size`. It means nothing in place.
        sent: Option<Size>,
    },
}

pub struct Signature {
    pub effect: Effect,
    pub is_blocking: bool,
    /// Its counts have 64 bits.
    pub is_large: bool,
}

impl Signature {
    /// `name` is without `MPI_`. `None` for a function that is not recorded.
    pub fn of(name: &str) -> Option<Self> {
        let is_call = name.contains(|letter: char| letter.is_ascii_lowercase());
        if !is_call || LEFT_OUT.iter().any(|pattern| matches(pattern, name)) {
            return None;
        }
        let plain = name.strip_suffix("_c").unwrap_or(name).to_ascii_lowercase();
        // `Isend` has the parameters of `Send`, as far as they matter here.
        let started = plain.strip_prefix('i').and_then(|twin| transfer(twin, false));
        let effect = started.or_else(|| transfer(&plain, true)).unwrap_or_else(|| upkeep(&plain));
        Some(Self { effect, is_blocking: started.is_none(), is_large: name.ends_with("_c") })
    }
}

fn upkeep(name: &str) -> Effect {
    match name {
        "init" | "init_thread" => Effect::Starts,
        "comm_dup" => Effect::Creates(1),
        "comm_dup_with_info" | "comm_create" | "cart_sub" | "intercomm_merge" => Effect::Creates(2),
        "comm_split" | "comm_create_group" => Effect::Creates(3),
        "comm_split_type" => Effect::Creates(4),
        "cart_create" | "graph_create" => Effect::Creates(5),
        "dist_graph_create" => Effect::Creates(8),
        "dist_graph_create_adjacent" => Effect::Creates(9),
        "comm_free" | "comm_disconnect" => Effect::Frees,
        _ => Effect::None,
    }
}

fn transfer(name: &str, is_blocking: bool) -> Option<Effect> {
    use Pattern::*;
    let once = |count, datatype| Size { count, datatype, spread: Spread::Once };
    let each = |count, datatype| Size { count, datatype, spread: Spread::Each };
    let list = |count, datatype| Size { count, datatype, spread: Spread::List };
    let message = |count, peer| Some(Message { size: once(count, count + 1), peer, tag: peer + 1 });
    let messages = |sent, received: Option<_>, communicator| {
        let status = (received.is_some() && is_blocking).then_some(communicator + 1);
        Effect::Messages { sent, received, communicator, status }
    };
    let all = |pattern, size, communicator| Effect::Collective {
        pattern,
        communicator,
        size,
        root: None,
        sent: None,
    };
    let rooted = |pattern, size, at_root, root| Effect::Collective {
        pattern,
        communicator: root + 1,
        size: Some(size),
        root: Some((root, at_root)),
        sent: None,
    };
    Some(match name {
        "send" | "ssend" | "bsend" | "rsend" => messages(message(1, 3), None, 5),
        "recv" => messages(None, message(1, 3), 5),
        "sendrecv" => messages(message(1, 3), message(6, 8), 10),
        "sendrecv_replace" => messages(message(1, 3), message(1, 5), 7),
        "mprobe" if is_blocking => Effect::Matches { message: 3, flag: None },
        "mprobe" => Effect::Matches { message: 4, flag: Some(3) },
        "mrecv" => Effect::Collects { size: once(1, 2), status: is_blocking.then_some(4) },
        "barrier" => all(Barrier, None, 0),
        "bcast" => rooted(Broadcast, once(1, 2), once(1, 2), 3),
        "reduce" => rooted(Reduce, once(2, 3), once(2, 3), 5),
        "gather" => rooted(Gather, once(1, 2), each(4, 5), 6),
        "gatherv" => rooted(Gather, once(1, 2), list(4, 6), 7),
        "scatter" => rooted(Scatter, once(4, 5), each(1, 2), 6),
        "scatterv" => rooted(Scatter, once(5, 6), list(1, 3), 7),
        "allreduce" => all(AllReduce, Some(once(2, 3)), 5),
        "scan" | "exscan" => all(Scan, Some(once(2, 3)), 5),
        "reduce_scatter" => all(ReduceScatter, Some(list(2, 3)), 5),
        "reduce_scatter_block" => all(ReduceScatter, Some(each(2, 3)), 5),
        "allgather" => all(AllGather, Some(each(4, 5)), 6),
        "allgatherv" => all(AllGather, Some(list(4, 6)), 7),
        "alltoall" => all(AllToAll, Some(each(4, 5)), 6),
        "alltoallv" => Effect::Collective {
            pattern: AllToAll,
            communicator: 8,
            size: Some(list(5, 7)),
            root: None,
            sent: Some(list(1, 3)),
        },
        "alltoallw" => all(AllToAll, None, 8),
        _ => return None,
    })
}
