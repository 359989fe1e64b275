//! Asks an explorer as the page does.

use std::path::Path;

use roctape_analyzer::model::Window;
use roctape_analyzer::timeline::explorer::{Explorer, Reply};
use serde_json::{Value, json};

use super::world::Event;

#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    pub track: u64,
    pub id: u64,
    pub start: u64,
    pub end: u64,
    pub events: u64,
    pub busy: u64,
    pub name: String,
    pub style: String,
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

pub fn unpack(packed: &Value) -> Vec<Shape> {
    let of_track = |track: &Value| {
        Vec::from_iter(list(&track[1]).chunks(6).map(|numbers| {
            let [id, start, extent, events, busy, name] = std::array::from_fn(|at| number(&numbers[at]));
            let [name, style] = [0, 1].map(|at| packed["names"][name as usize][at].as_str().unwrap().into());
            Shape { track: number(&track[0]), id, start, end: start + extent, events, busy, name, style }
        }))
    };
    list(&packed["tracks"]).iter().flat_map(of_track).collect()
}

pub struct Probe(pub Explorer);

impl Probe {
    pub fn open(folder: &Path, window: Window, max_runs: u64) -> Self {
        Self(Explorer::open(vec![folder.into()], window, max_runs).unwrap())
    }

    pub fn ask(&self, question: Value) -> Value {
        match self.0.answer(serde_json::from_value(question).unwrap()).unwrap() {
            Reply::Json(reply) => serde_json::from_slice(&reply).unwrap(),
            Reply::Stale => "stale".into(),
        }
    }

    pub fn head(&self) -> Value {
        self.ask(json!({"ask": "outline"}))
    }

    pub fn shapes(&self, track: u64, start: u64, end: u64, pixel: u64) -> Vec<Shape> {
        unpack(&self.ask(
            json!({"ask": "shapes", "tracks": [track], "startNs": start, "endNs": end, "pixelNs": pixel}),
        ))
    }

    pub fn details(&self, shape: &Shape) -> Value {
        let Shape { track, id, start, end, events, .. } = *shape;
        self.ask(json!({"ask": "details", "track": track, "id": id, "startNs": start, "endNs": end, "events": events}))
    }

    /// All that the closest zoom shows, by track and time.
    pub fn everything(&self) -> Vec<(Event, Shape)> {
        let (outline, mut all) = (&self.head()["outline"], Vec::new());
        for lane in list(&outline["groups"]).iter().flat_map(|group| list(&group["lanes"])) {
            let [name, detail] = ["name", "detail"].map(|key| lane[key].as_str().unwrap());
            let title = if detail.starts_with("Thread") { detail } else { name };
            for track in list(&lane["tracks"]) {
                for shape in self.shapes(number(track), 0, number(&outline["endNs"]), 1) {
                    assert_eq!(shape.events, 1, "{shape:?}");
                    let Shape { start, end, name, style, .. } = shape.clone();
                    all.push((Event { lane: title.into(), start, end, name, style }, shape));
                }
            }
        }
        all
    }

    /// Checks that the closest zoom shows these events and no other.
    pub fn assert_shows(&self, expected: &[Event]) -> Vec<(Event, Shape)> {
        let all = self.everything();
        let (mut shown, mut expected) =
            (Vec::from_iter(all.iter().map(|(event, _)| event)), Vec::from_iter(expected));
        shown.sort();
        expected.sort();
        assert_eq!(shown.iter().zip(&expected).find(|(shown, expected)| shown != expected), None);
        assert_eq!(shown.len(), expected.len());
        assert_eq!(self.head()["outline"]["events"], expected.len());
        all
    }
}
