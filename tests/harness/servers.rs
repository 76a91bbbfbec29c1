//! Starting a server and defining its kinds takes longer than most tests do, so servers are used
//! again.
//!
//! A test still has one to itself, namespace `default` and request counters included. The next test
//! gets it only if deleting objects brings back exactly what it held at first.

use std::collections::BTreeMap;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use remuda::local::ControlPlane;
use serde_json::{Value, json};

use super::Lab;

/// An idle server still takes some of the processor.
const MAX_IDLE: usize = 4;

/// The server takes a while to forget these, and would go on applying them to the next test.
const LINGERING: [&str; 2] = ["apiextensions.k8s.io", "admissionregistration.k8s.io"];

static IDLE: Mutex<Vec<Server>> = Mutex::new(Vec::new());

/// The kinds that a server has been given.
#[derive(Clone, PartialEq)]
pub struct Definitions {
    /// Files of other projects' CRDs, by name.
    pub outside: Vec<String>,
    pub is_installed: bool,
}

pub struct Server {
    pub plane: ControlPlane,
    /// `None` for one that is not used again.
    first: Option<(Definitions, Contents)>,
    _janitor: Child,
}

/// Gives the server back when it is dropped.
pub struct Loan(Option<Server>);

#[derive(Default)]
pub struct Contents {
    /// The paths of the collections that can be listed and deleted from.
    collections: Vec<(String, String)>,
    /// By path.
    objects: BTreeMap<String, Value>,
}

impl Loan {
    pub fn new(plane: ControlPlane) -> Self {
        // A static is never dropped.
        // The servers end with this process, and this removes their data.
        let janitor = Command::new("sh")
            .args(["-c", r#"read -r _; rm -rf "$0" || rm -rf "$0""#])
            .arg(plane.kubeconfig().parent().unwrap())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        Self(Some(Server { plane, first: None, _janitor: janitor.unwrap() }))
    }

    pub fn idle(wanted: &Definitions) -> Option<Self> {
        let mut idle = IDLE.lock().unwrap();
        let fits = |server: &Server| server.first.as_ref().is_some_and(|(has, _)| has == wanted);
        let index = idle.iter().position(fits)?;
        Some(Self(Some(idle.remove(index))))
    }

    pub fn plane(&self) -> &ControlPlane {
        &self.server().plane
    }

    /// The server is then not used again.
    pub fn keep(&mut self) -> &mut ControlPlane {
        let server = self.0.as_mut().unwrap();
        server.first = None;
        &mut server.plane
    }

    pub fn share(&mut self, definitions: Definitions, contents: Contents) {
        self.0.as_mut().unwrap().first = Some((definitions, contents));
    }

    fn server(&self) -> &Server {
        self.0.as_ref().unwrap()
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let server = self.0.take().unwrap();
        if server.first.is_none() || std::thread::panicking() {
            return;
        }

        let mut idle = IDLE.lock().unwrap();
        idle.push(server);
        if idle.len() > MAX_IDLE {
            idle.remove(0);
        }
    }
}

impl Lab {
    pub(super) fn contents(&self) -> Contents {
        let get = |path: &str| self.call("GET", path, "", &Value::Null).unwrap();
        let text = |value: &Value| value.as_str().unwrap().to_owned();

        // Discovery is late to hear of CRDs, so those are read themselves.
        let mut collections = Vec::new();
        let mut defined = Vec::new();
        for crd in self.list("CustomResourceDefinition") {
            let (group, versions) = (text(&crd["spec"]["group"]), &crd["spec"]["versions"]);
            let stored = versions.as_array().unwrap().iter().find(|it| it["storage"] == true);
            let root = format!("/apis/{group}/{}", text(&stored.unwrap()["name"]));
            collections.push((root, text(&crd["spec"]["names"]["plural"])));
            defined.push(group);
        }

        let mut roots = vec!["/api/v1".to_owned()];
        for group in get("/apis")["groups"].as_array().unwrap() {
            // The same Events are in the core group.
            if !defined.contains(&text(&group["name"])) && group["name"] != "events.k8s.io" {
                roots.push(format!("/apis/{}", text(&group["preferredVersion"]["groupVersion"])));
            }
        }
        for root in roots {
            for resource in get(&root)["resources"].as_array().unwrap() {
                let verbs = resource["verbs"].as_array().unwrap();
                if verbs.contains(&json!("list")) && verbs.contains(&json!("delete")) {
                    collections.push((root.clone(), text(&resource["name"])));
                }
            }
        }

        Contents { objects: self.objects(&collections).unwrap(), collections }
    }

    /// Without those that the server keeps for itself. `None` if a collection is no longer served.
    fn objects(&self, collections: &[(String, String)]) -> Option<BTreeMap<String, Value>> {
        const METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
        let list = async |(root, plural): &(String, String)| {
            let request = http::Request::get(format!("{root}/{plural}")).header("accept", METADATA);
            let list: Value = self.client.request(request.body(Vec::new()).unwrap()).await.ok()?;
            Some(list["items"].as_array().cloned().unwrap_or_default())
        };
        let lists = self.runtime.block_on(futures::future::join_all(collections.iter().map(list)));

        let mut objects = BTreeMap::new();
        for ((root, plural), items) in collections.iter().zip(lists) {
            for metadata in items?.iter().map(|item| &item["metadata"]) {
                if is_the_servers(metadata) {
                    continue;
                }
                let name = metadata["name"].as_str().unwrap();
                let path = match metadata["namespace"].as_str() {
                    Some(namespace) => format!("{root}/namespaces/{namespace}/{plural}/{name}"),
                    None => format!("{root}/{plural}/{name}"),
                };
                let state = ["uid", "generation", "labels", "annotations", "deletionTimestamp"];
                objects.insert(path, state.iter().map(|field| metadata[field].clone()).collect());
            }
        }
        Some(objects)
    }

    /// Returns whether the server is again as it was at first.
    pub(super) fn wipe(&self) -> bool {
        let (_, first) = self.loan.server().first.as_ref().unwrap();

        // A request of a program that was killed may land late, so it takes a clean look to end.
        for _ in 0..3 {
            let Some(mut extra) = self.objects(&first.collections) else { return false };
            if !first.objects.iter().all(|(path, state)| extra.remove(path).as_ref() == Some(state))
                || extra.keys().any(|path| LINGERING.iter().any(|group| path.contains(group)))
            {
                return false;
            }
            if extra.is_empty() {
                return true;
            }

            // Namespaces have the shortest paths, and go last.
            let mut paths: Vec<&String> = extra.keys().collect();
            paths.sort_by_key(|path| std::cmp::Reverse(path.matches('/').count()));
            for path in paths {
                self.destroy(path);
            }
        }
        false
    }

    /// No controller is there to take finalizers off. What fails shows in the next look.
    fn destroy(&self, path: &str) {
        let now = json!({"gracePeriodSeconds": 0});
        let Ok(mut left) = self.call("DELETE", path, "application/json", &now) else { return };

        if left["metadata"]["finalizers"].is_array() {
            let patch = json!({"metadata": {"finalizers": null}});
            left = self.call("PATCH", path, "application/merge-patch+json", &patch).unwrap_or(left);
        }
        if left["kind"] == "Namespace" {
            left["spec"] = json!({});
            self.call("PUT", &format!("{path}/finalize"), "application/json", &left).ok();
        }
    }
}

fn is_the_servers(metadata: &Value) -> bool {
    let is_its = |entry: &Value| {
        let manager = entry["manager"].as_str().unwrap_or_default();
        manager == "kube-apiserver" || manager.starts_with("api-priority-and-fairness")
    };
    metadata["managedFields"].as_array().is_some_and(|entries| entries.iter().all(is_its))
}
