//! Who may ask: whoever knows the token, by a loopback name, from no other site's page.

use std::fmt::Write;
use std::io;

use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use rustix::rand::{GetRandomFlags, getrandom};

use super::Refusal;

const LOOPBACK_NAMES: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

/// 128 random bits, in hexadecimal. Other users of the host can reach the port, but do not know this.
pub struct Token(String);

impl Token {
    pub fn new() -> io::Result<Self> {
        let mut bytes = [0; 16];
        // The kernel gives a request this small in full.
        rustix::io::retry_on_intr(|| getrandom(&mut bytes[..], GetRandomFlags::empty()))?;
        Ok(Self(bytes.iter().fold(String::new(), |mut text, byte| {
            _ = write!(text, "{byte:02x}");
            text
        })))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// What follows the token in a path. The time it takes does not tell how much of the token was right.
    pub(super) fn strip_from<'a>(&self, path: &'a str) -> Result<&'a str, Refusal> {
        let is_right = |offered: &str| {
            let pairs = offered.bytes().zip(self.0.bytes());
            pairs.fold(0, |differing, (a, b)| std::hint::black_box(differing | (a ^ b))) == 0
        };
        match path.strip_prefix('/').and_then(|path| path.split_at_checked(self.0.len())) {
            Some((offered, rest)) if is_right(offered) => Ok(rest),
            _ => {
                Err(forbidden("the token is missing or wrong: open the address that `roctape view` printed"))
            }
        }
    }
}

/// A site that points its own name at 127.0.0.1 still sends that name as the host. Any port will do, since
/// a tunnel may have another.
pub(super) fn check_sender(headers: &HeaderMap) -> Result<(), Refusal> {
    let host = only(headers, HOST).filter(|host| is_loopback(host));
    let host = host.ok_or_else(|| forbidden("the host must be localhost, 127.0.0.1 or [::1]"))?;
    let is_own =
        |origin: &str| origin.strip_prefix("http://").is_some_and(|site| site.eq_ignore_ascii_case(host));
    match !headers.contains_key(ORIGIN) || only(headers, ORIGIN).is_some_and(is_own) {
        true => Ok(()),
        false => Err(forbidden("only the page that this server gave may ask it")),
    }
}

fn only(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

fn is_loopback(host: &str) -> bool {
    let is_port = |port: &str| !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
    let name = host.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(host, |(name, _)| name);
    LOOPBACK_NAMES.iter().any(|known| name.eq_ignore_ascii_case(known))
}

fn forbidden(cause: &str) -> Refusal {
    Refusal(StatusCode::FORBIDDEN, cause.into())
}
