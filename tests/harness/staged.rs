//! A fleet in three stages, and a receiver of notifications.

use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::*;

/// In the order of their stages, which is against the alphabet.
pub const STAGED: [&str; 3] = ["test", "staging", "prod"];

pub fn three_stages(deadline: &str, soak: &str) -> String {
    format!(
        "rollouts: {{progressDeadline: {deadline}, stages: [{{name: first, selector: {{env: test}}, soak: {soak}}}, \
         {{name: second, selector: {{env: staging}}, soak: {soak}}}, {{name: last, approval: true}}]}}"
    )
}

impl Repository {
    /// Each cluster has its name as the label `env`, without any digits.
    pub fn labelled(clusters: &[&str]) -> Self {
        let repository = Self::fleet(clusters, 1);
        for cluster in clusters {
            let env = cluster.trim_end_matches(char::is_numeric);
            let labelled = format!("kind: Cluster\nmetadata:\n  labels: {{env: {env}}}\n");
            let file = format!("{cluster}.yaml");
            let text = repository.read(&file).replacen("kind: Cluster\nmetadata:\n", &labelled, 1);
            repository.write(&file, text);
        }
        repository
    }

    pub fn set_images(&self, clusters: &[&str], image: &str) -> &Self {
        let pattern = regex::Regex::new(r"image: \S+").unwrap();
        for file in clusters.iter().map(|cluster| format!("{cluster}.yaml")) {
            self.write(&file, &*pattern.replace(&self.read(&file), format!("image: {image}")));
        }
        self
    }
}

impl Lab {
    pub fn machines_of(&self, cluster: &str) -> Vec<String> {
        self.names("Machine")
            .into_iter()
            .filter(|it| it.starts_with(&format!("{cluster}-")))
            .collect()
    }

    /// Those that its instances run.
    pub fn images_of(&self, cluster: &str) -> Vec<String> {
        let own = self
            .list("SimMachine")
            .into_iter()
            .filter(|it| name(it).starts_with(&format!("{cluster}-")));
        own.map(|it| it["spec"]["image"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn until_runs(&self, cluster: &str, image: &str) {
        until(&format!("{cluster} runs {image}"), || self.images_of(cluster) == [image]);
    }

    pub fn status(&self) -> Value {
        self.remuda(&["status", "-o", "json"]).json()
    }

    #[track_caller]
    pub fn until_status_says(&self, text: &str) -> String {
        until_some(text, || Some(self.remuda(&["status"]).out).filter(|out| out.contains(text)))
    }

    pub fn rollouts(&self, subject: &[&str]) -> Vec<Value> {
        let listing = self.remuda(&[&["history", "-o", "json"], subject].concat()).json();
        listing["rollouts"].as_array().unwrap().clone()
    }

    /// The newest, once it is in this state.
    #[track_caller]
    pub fn until_rollout_is(&self, subject: &str, state: &str) -> Value {
        until_some(&format!("the rollout of {subject} is {state}"), || {
            self.rollouts(&[subject]).into_iter().next().filter(|it| it["state"] == state)
        })
    }
}

pub struct Inbox {
    web: Web,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Inbox {
    /// `answer` is given each call and its number, and returns a status. Only what gets 200 is kept.
    pub fn open(mut answer: impl FnMut(&Call, usize) -> u16 + Send + 'static) -> Self {
        let calls = Arc::<Mutex<Vec<Call>>>::default();
        let (kept, mut count) = (calls.clone(), 0);
        let web = Web::serve(move |call| {
            count += 1;
            let status = answer(&call, count);
            kept.lock().unwrap().extend((status == 200).then_some(call));
            (status, Vec::new(), Vec::new())
        });
        Self { web, calls }
    }

    /// The flag that sends this kind here, with `rest` after the URL in its file.
    pub fn flag(&self, lab: &Lab, kind: &str, rest: &str) -> String {
        let file = lab.state.path().join(format!("{kind}-{}", self.web.port));
        std::fs::write(&file, format!("{}/{kind}/t0ken{rest}", self.web.url())).unwrap();
        format!("--notify={kind}={}", file.display())
    }

    pub fn calls(&self, kind: &str) -> Vec<Call> {
        self.calls
            .lock()
            .unwrap()
            .iter()
            .filter(|it| it.path[1..].starts_with(kind))
            .cloned()
            .collect()
    }

    /// The CloudEvents, each once, as their type and their stage.
    pub fn news(&self) -> Vec<String> {
        let mut events: Vec<Value> = self
            .calls("webhook")
            .iter()
            .map(|it| serde_json::from_slice(&it.body).unwrap())
            .collect();
        events.dedup();
        let told = |it: &Value| {
            format!(
                "{} {}",
                it["type"].as_str().unwrap(),
                it["data"]["stage"].as_str().unwrap_or_default()
            )
        };
        events
            .iter()
            .map(|it| told(it).trim_start_matches("dev.remuda.").trim_end().to_owned())
            .collect()
    }

    #[track_caller]
    pub fn until_told(&self, news: &str) {
        until(news, || self.news().iter().any(|it| it == news));
    }
}
