//! The MCP server. A tool's arguments are a command's flags: its schema comes from their declarations,
//! and the command's own code checks them and does the work.

mod arguments;
mod cache;
mod call;
mod folders;
mod page;
mod programs;
mod reply;
mod server;
mod tools;
mod wording;

use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::Context;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use roctape_analyzer::code::SourceSearch;

pub use self::folders::Folders;
use self::server::{Server, State};

/// As the main thread's, on which the command line does the same work.
const STACK_BYTES: usize = 8 << 20;

/// Returns once standard input has closed.
pub fn serve(
    folders: Folders,
    sources: SourceSearch,
    may_record: bool,
    may_control: bool,
) -> anyhow::Result<()> {
    if std::io::stdin().is_terminal() {
        eprintln!("roctape: waiting for an MCP client on standard input; `roctape mcp --help` says more");
    }
    let state = Arc::new(State::new(folders, sources, may_record, may_control));
    crate::watch::before_stopping({
        let state = state.clone();
        move || state.end_all_work()
    });
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().thread_stack_size(STACK_BYTES).build()?;
    let served = runtime.block_on(async {
        match Server(state.clone()).serve(rmcp::transport::stdio()).await {
            Ok(running) => running.waiting().await.map(drop).context("the server failed"),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error).context("the client did not begin as MCP asks"),
        }
    });
    state.end_all_work();
    // A thread may be stuck, as in a write to a client that no longer reads.
    runtime.shutdown_background();
    served
}
