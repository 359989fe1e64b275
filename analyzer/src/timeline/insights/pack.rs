//! The answers to every question, within a size, for a page that has no server to ask.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Map, Value, json};

use super::{Analysis, MAX_ITEMS, Question, analyse, flames};
use crate::model::{Error, Result, Trace, Window};

const TOO_LARGE: &str = "this does not fit the page's size: write a larger page, or use `roctape view`";

/// A JSON object of at most `max_bytes`, which must leave room for a short error for each question.
/// By a question's key, it has `{"packed": base64 of gzip of the answer}` or `{"error": text}`.
/// Tables and flame graphs lose their least rows and frames until they fit, and say so.
/// Only being cancelled is an error.
pub fn pack(trace: &Trace, window: Window, max_bytes: usize) -> Result<String> {
    let mut questions = vec![Question::Flames, Question::Findings, Question::Kernels, Question::Ranges];
    questions.extend(flames::of(trace).map(|flame| Question::Flame { id: flame.id.into() }));
    let mut answers = Map::new();
    let mut room = max_bytes.saturating_sub("{}".len());
    for (done, question) in questions.iter().enumerate() {
        let key = key(question);
        let framing = json!({&key: {"packed": ""}}).to_string().len();
        // What one answer leaves of its share goes to those after it.
        let share = (room / (questions.len() - done)).saturating_sub(framing);
        let entry = match analyse(trace, window, question).map(|analysis| fit(&analysis, share)) {
            Ok(Some(packed)) => json!({"packed": packed}),
            Ok(None) => json!({"error": TOO_LARGE}),
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            Err(error) => json!({"error": error.to_string()}),
        };
        room = room.saturating_sub(text(&json!({&key: entry})).len());
        answers.insert(key, entry);
    }
    Ok(text(&answers.into()))
}

/// An error may quote a name, which must not end the element that holds it.
fn text(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}

/// As in `packed.ts`.
fn key(question: &Question) -> String {
    match question {
        Question::Flame { id } => format!("flame {id}"),
        other => json!(other)["about"].as_str().unwrap_or_default().into(),
    }
}

fn fit(analysis: &Analysis, max_bytes: usize) -> Option<String> {
    let mut items = analysis.items().min(MAX_ITEMS);
    loop {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
        gzip.write_all(analysis.to_json(items).to_string().as_bytes()).ok()?;
        let packed = STANDARD.encode(gzip.finish().ok()?);
        if packed.len() <= max_bytes {
            return Some(packed);
        }
        // Aiming a little short saves rounds.
        items = (0.9 * items as f64 * max_bytes as f64 / packed.len() as f64) as usize;
        if items == 0 {
            return None;
        }
    }
}
