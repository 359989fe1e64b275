//! The protocol's side: lists the tools, and runs each call on a thread that it can cancel.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use roctape_analyzer::code::SourceSearch;
use roctape_analyzer::model::Progress;
use roctape_analyzer::units::percent;
use tokio::sync::Semaphore;

use super::cache::{Imports, Results};
use super::call::Call;
use super::programs::Programs;
use super::tools::{self, Effect, Tool};
use super::{Folders, reply, wording};

/// Each analysis uses every core, so more at once would only take more memory.
const MAX_ANALYSES: usize = 4;
const PROGRESS_PERIOD: Duration = Duration::from_millis(500);

/// What all calls share.
pub struct State {
    pub folders: Folders,
    pub sources: SourceSearch,
    pub imports: Imports,
    pub results: Results,
    pub programs: Programs,
    may_record: bool,
    /// Processes that the server did not start.
    pub may_control: bool,
    turns: Semaphore,
    under_way: Mutex<Vec<Weak<Progress>>>,
}

impl State {
    pub fn new(folders: Folders, sources: SourceSearch, may_record: bool, may_control: bool) -> Self {
        Self {
            folders,
            sources,
            imports: Imports::default(),
            results: Results::default(),
            programs: Programs::default(),
            may_record,
            may_control,
            turns: Semaphore::new(MAX_ANALYSES),
            under_way: Mutex::default(),
        }
    }

    /// For the server's last moment: no file or program is left behind.
    pub fn end_all_work(&self) {
        self.turns.close();
        let all: Vec<_> =
            self.under_way.lock().iter().filter_map(|work| work.upgrade().as_deref().cloned()).collect();
        all.iter().for_each(Progress::cancel);
        crate::watch::clear_litter(&all);
        self.programs.end_all();
    }

    fn tools(&self) -> impl Iterator<Item = &'static Tool> {
        tools::ALL.iter().filter(|tool| match tool.effect {
            Effect::Reads | Effect::Writes => true,
            Effect::Asks | Effect::Controls => self.may_record || self.may_control,
            Effect::Runs => self.may_record,
        })
    }

    fn begin_work(&self) -> Arc<Progress> {
        let (progress, mut all) = (Arc::new(Progress::default()), self.under_way.lock());
        all.retain(|work| work.strong_count() > 0);
        all.push(Arc::downgrade(&progress));
        progress
    }
}

pub struct Server(pub Arc<State>);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("roctape", env!("CARGO_PKG_VERSION")))
            .with_instructions(wording::instructions(&self.0.folders, self.0.may_record, self.0.may_control))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.0.tools().map(Tool::describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.0.tools().find(|tool| tool.name == request.name) else {
            let why = if let Some(tool) = tools::ALL.iter().find(|tool| tool.name == request.name) {
                let (what, flag) =
                    if tool.effect == Effect::Runs { ("runs", "record") } else { ("controls", "control") };
                format!(
                    "this server {what} no programs: the user can allow it with `roctape mcp --allow-{flag}`"
                )
            } else {
                let names: Vec<_> = self.0.tools().map(|tool| tool.name).collect();
                format!("there is no such tool: the tools are {}", names.join(", "))
            };
            return Err(ErrorData::invalid_params(why, None));
        };
        Ok(self.call(tool, request.arguments.unwrap_or_default(), &context).await.into())
    }
}

impl Server {
    async fn call(
        &self,
        tool: &'static Tool,
        arguments: JsonObject,
        context: &RequestContext<RoleServer>,
    ) -> CallToolResult {
        let progress = self.0.begin_work();
        let id_bytes = reply::json_bytes(&context.id);
        let work = async {
            let analyses = matches!(tool.effect, Effect::Reads | Effect::Writes);
            let _turn = if analyses { self.0.turns.acquire().await.ok() } else { None };
            let (state, progress) = (self.0.clone(), progress.clone());
            let work = move || {
                progress.check()?;
                progress.run(|| (tool.run)(&Call::new(&state, tool, arguments, id_bytes)?))
            };
            match tokio::task::spawn_blocking(work).await {
                Ok(Ok(reply)) => reply,
                Ok(Err(error)) => reply::failure(&format!("{error:#}")),
                Err(panic) => {
                    reply::failure(&format!("this is a bug in roctape, and cost only this call: {panic}"))
                }
            }
        };
        tokio::pin!(work);
        tokio::select! {
            reply = &mut work => return reply,
            () = context.ct.cancelled() => progress.cancel(),
            () = tell_progress(&progress, context) => {}
        }
        // The reply goes nowhere, but the work keeps its turn until it has stopped.
        work.await
    }
}

/// Never returns. The number is the seconds spent: it must only rise, and work has passes of unknown number.
async fn tell_progress(progress: &Progress, context: &RequestContext<RoleServer>) {
    let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
    let began = Instant::now();
    loop {
        tokio::time::sleep(PROGRESS_PERIOD).await;
        let message = progress.stage().map_or("Working".into(), |stage| match stage.fraction() {
            Some(fraction) => format!("{}: {}", stage.label, percent(100.0 * fraction)),
            None => stage.label.clone(),
        });
        let seconds = began.elapsed().as_millis() as f64 / 1000.0;
        let news = ProgressNotificationParam::new(token.clone(), seconds).with_message(message);
        _ = context.peer.notify_progress(news).await;
    }
}
