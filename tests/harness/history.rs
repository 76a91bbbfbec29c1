//! Every state that the objects of one kind went through, so that no moment escapes a check.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use futures::{AsyncBufReadExt, StreamExt};
use serde_json::Value;
use tokio::task::JoinHandle;

use super::{Lab, is_available, name, until};

type State = BTreeMap<String, Value>;

pub struct History<'a> {
    lab: &'a Lab,
    kind: &'a str,
    states: Arc<Mutex<Vec<State>>>,
    watch: JoinHandle<()>,
}

/// Left running, each round of a long test would go on recording all later rounds.
impl Drop for History<'_> {
    fn drop(&mut self) {
        self.watch.abort();
    }
}

fn by_name(objects: &[Value]) -> State {
    objects.iter().map(|object| (name(object), object.clone())).collect()
}

fn versions(state: &State) -> Vec<&Value> {
    state.values().map(|object| &object["metadata"]["resourceVersion"]).collect()
}

impl Lab {
    pub fn record<'a>(&'a self, kind: &'a str) -> History<'a> {
        let path = self.path(kind, "");
        let list = self.call("GET", &path, "", &Value::Null).unwrap();
        let mut state = by_name(list["items"].as_array().unwrap());
        let states = Arc::new(Mutex::new(vec![state.clone()]));
        let url = format!(
            "{path}?watch=true&resourceVersion={}",
            list["metadata"]["resourceVersion"].as_str().unwrap()
        );
        let request = http::Request::get(url).body(Vec::new()).unwrap();
        let (client, seen) = (self.client.clone(), states.clone());
        let watch = self.runtime.spawn(async move {
            let mut lines = std::pin::pin!(client.request_stream(request).await.unwrap().lines());
            while let Some(Ok(line)) = lines.next().await {
                let event: Value = serde_json::from_str(&line).unwrap();
                match event["type"].as_str() {
                    Some("DELETED") => state.remove(&name(&event["object"])),
                    _ => state.insert(name(&event["object"]), event["object"].clone()),
                };
                seen.lock().unwrap().push(state.clone());
            }
        });
        History { lab: self, kind, states, watch }
    }
}

impl History<'_> {
    pub fn states(&self) -> Vec<State> {
        until("the watch catches up", || {
            let now = by_name(&self.lab.list(self.kind));
            versions(self.states.lock().unwrap().last().unwrap()) == versions(&now)
        });
        self.states.lock().unwrap().clone()
    }

    /// The fewest machines available, and the most in all.
    pub fn extremes(&self) -> (usize, usize) {
        let states = self.states();
        let available = states
            .iter()
            .map(|state| state.values().filter(|machine| is_available(machine)).count());
        (available.min().unwrap(), states.iter().map(State::len).max().unwrap())
    }

    /// In the order in which they went.
    pub fn removed(&self) -> Vec<String> {
        let gone =
            |pair: &[State]| pair[0].keys().find(|name| !pair[1].contains_key(*name)).cloned();
        self.states().windows(2).filter_map(gone).collect()
    }

    pub fn created(&self) -> Vec<String> {
        let new =
            |pair: &[State]| pair[1].keys().find(|name| !pair[0].contains_key(*name)).cloned();
        self.states().windows(2).filter_map(new).collect()
    }
}
