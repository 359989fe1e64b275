//! The server of `roctape view`. Its two routes are private to the page: `/TOKEN/` and `/TOKEN/ask`.

mod guard;
mod work;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::header::{self, HeaderValue};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::serve::ListenerExt;
use roctape_analyzer::timeline::explorer::{self, Explorer};

pub use self::guard::Token;
use self::work::Work;

const MAX_QUESTION_BYTES: usize = 1 << 20;
const QUESTION_TIMEOUT: Duration = Duration::from_secs(30);

struct Site {
    token: Token,
    page: Bytes,
    policy: HeaderValue,
    work: Work,
}

/// An error, which goes out as plain text.
struct Refusal(StatusCode, String);

/// Serves until the process ends.
pub fn serve(listener: TcpListener, token: Token, explorer: Explorer) -> io::Result<()> {
    let (page, policy) = explorer::page();
    let policy = format!("{policy}; frame-ancestors 'none'").try_into().map_err(io::Error::other)?;
    let site = Site { token, page: page.into(), policy, work: Work::new(explorer) };
    listener.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener =
            tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| _ = stream.set_nodelay(true));
        axum::serve(listener, Router::new().fallback(respond).with_state(Arc::new(site))).await
    })
}

async fn respond(State(site): State<Arc<Site>>, request: Request) -> Response {
    let refuse = |Refusal(status, cause)| (status, cause).into_response();
    let mut response = site.route(request).await.unwrap_or_else(refuse);
    response.headers_mut().extend([
        (header::CONTENT_SECURITY_POLICY, site.policy.clone()),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
        (header::REFERRER_POLICY, HeaderValue::from_static("no-referrer")),
        (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    ]);
    response
}

impl Site {
    async fn route(&self, request: Request) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        guard::check_sender(&head.headers)?;
        let typed = |kind| [(header::CONTENT_TYPE, kind)];
        match (self.token.strip_from(head.uri.path())?, head.method) {
            ("", Method::GET) => {
                Ok(Redirect::temporary(&format!("/{}/", self.token.as_str())).into_response())
            }
            ("/", Method::GET | Method::HEAD) => {
                Ok((typed("text/html; charset=utf-8"), self.page.clone()).into_response())
            }
            ("/ask", Method::POST) => {
                Ok((typed("application/json"), self.answer(body).await?).into_response())
            }
            ("" | "/" | "/ask", method) => {
                Err(Refusal(StatusCode::METHOD_NOT_ALLOWED, format!("this address does not take {method}")))
            }
            _ => Err(Refusal(StatusCode::NOT_FOUND, "there is nothing at this address".into())),
        }
    }

    async fn answer(&self, body: Body) -> Result<Vec<u8>, Refusal> {
        let bytes = tokio::time::timeout(QUESTION_TIMEOUT, axum::body::to_bytes(body, MAX_QUESTION_BYTES))
            .await
            .map_err(|_| Refusal(StatusCode::REQUEST_TIMEOUT, "the question did not arrive in time".into()))?
            .map_err(|_| {
                Refusal(
                    StatusCode::PAYLOAD_TOO_LARGE,
                    format!("a question has at most {MAX_QUESTION_BYTES} bytes"),
                )
            })?;
        let question = serde_json::from_slice(&bytes)
            .map_err(|error| Refusal(StatusCode::BAD_REQUEST, format!("this is no question: {error}")))?;
        self.work.answer(question).await
    }
}
