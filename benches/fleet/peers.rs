//! kubectl, Flux and Argo CD, each following the whole of the repository that Remuda does.

use std::process::Command;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::figures::Figures;
use crate::harness::layouts::Layout;
use crate::harness::*;
use crate::meter::*;
use crate::syncing::{CLUSTERS, fleet, server};

/// Neither agent can follow 200 releases as one.
const WITHOUT_HELM: [Layout; 3] = [Layout::Files, Layout::Overlays, Layout::Class];

fn folder(layout: Layout) -> &'static str {
    if layout == Layout::Overlays { "all" } else { "clusters" }
}

/// One cluster, as kustomize or helm prints it.
pub fn built(layout: Layout, repository: &str, cluster: usize) -> String {
    let (program, arguments) = match layout {
        Layout::Helm => {
            ("helm", format!("template c{cluster} chart --values={}", layout.file(cluster)))
        }
        _ => ("kustomize", format!("build clusters/c{cluster}")),
    };
    Outcome::of(Command::new(program).args(arguments.split(' ')).current_dir(repository))
        .exits(0)
        .out
}

pub fn kubectl(figures: &mut Figures) -> Option<()> {
    for layout in Layout::ALL {
        let ((lab, _), repository) = (server()?, fleet(layout, CLUSTERS));
        // On every core, which is faster than one kustomization of all the overlays.
        let files = || match layout {
            Layout::Files | Layout::Class => format!("{}/clusters", repository.path()),
            Layout::Overlays | Layout::Helm => {
                let path = repository.path();
                let build = |cluster: usize| built(layout, path, cluster);
                let all: Vec<String> = (0..CLUSTERS).into_par_iter().map(build).collect();
                let file = lab.state.path().join("built.yaml");
                std::fs::write(&file, all.join("\n---\n")).unwrap();
                file.display().to_string()
            }
        };
        let apply = || lab.kubectl(&["apply", "--server-side", "-f", &files()]);
        let diff = || {
            lab.try_kubectl(&["diff", "--server-side", "--concurrency=8", "-f", &files()]).exits(1)
        };

        figures.time(&format!("{layout:?} kubectl first sync"), &lab, apply);
        for cluster in 0..if layout == Layout::Files { 3 } else { 1 } {
            layout.edit(&repository, cluster);
            figures.time(&format!("{layout:?} kubectl preview"), &lab, diff);
            figures.time(&format!("{layout:?} kubectl commit"), &lab, apply);
        }
    }
    Some(())
}

pub fn flux(figures: &mut Figures) -> Option<()> {
    let peers = Peers::with(&["source-controller", "kustomize-controller"])?;
    for layout in WITHOUT_HELM {
        let ((lab, _), repository) = (server()?, fleet(layout, CLUSTERS));
        let (web, head) = (backend(&repository), repository.git.head().unwrap().target()?);
        let controllers = peers.flux(&lab);
        figures.time(&format!("{layout:?} Flux first sync"), &lab, || {
            peers.point_flux_at(&lab, &format!("{}/.git", web.url()), folder(layout));
            wait(100, || peers.flux_has_applied(&lab, head))
        });

        layout.edit(&repository, 0).commit();
        figures.time(&format!("{layout:?} Flux commit"), &lab, || {
            lab.kubectl(&[
                "annotate",
                "gitrepository/fleet",
                "reconcile.fluxcd.io/requestedAt=now",
            ]);
            wait(50, || has_edit_in_place(&lab, layout))
        });
        let peak = controllers.iter().map(|controller| controller.memory("VmHWM")).sum();
        figures.add(&format!("{layout:?} Flux peak MiB"), peak);
    }
    Some(())
}

/// Of the first cluster. These tools edit its template, where Remuda makes a new one.
fn has_edit_in_place(lab: &Lab, layout: Layout) -> bool {
    let (kind, name) = if layout == Layout::Class {
        ("Cluster", "c0")
    } else {
        ("KubeadmConfigTemplate", "c0-workers")
    };
    lab.get(kind, name)["metadata"]["generation"] == 2
}

pub fn argo(figures: &mut Figures) -> Option<()> {
    let peers = Peers::with(&["argocd", "redis-server"])?;
    for layout in WITHOUT_HELM {
        let ((lab, _), repository) = (server()?, fleet(layout, CLUSTERS));
        let (web, _controllers) = (backend(&repository), start_argo(&peers, &lab));
        let spec = json!({
            "project": "default",
            "source": {"repoURL": format!("{}/.git", web.url()), "path": folder(layout)},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": "default"},
            "syncPolicy": {"automated": {"prune": true}, "syncOptions": ["ServerSideApply=true", "ApplyOutOfSyncOnly=true"]},
        });
        let application = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "fleet", "namespace": "argocd"}, "spec": spec});
        let path = "/apis/argoproj.io/v1alpha1/namespaces/argocd/applications/fleet";
        let state =
            || lab.call("GET", path, "", &Value::Null).unwrap()["status"]["operationState"].take();
        figures.time(&format!("{layout:?} Argo CD first sync"), &lab, || {
            put(&lab, std::slice::from_ref(&application));
            wait(1000, || {
                let state = state();
                assert!(
                    state["phase"] != "Failed" && state["phase"] != "Error",
                    "{}",
                    state["message"]
                );
                state["phase"] == "Succeeded"
            })
        });

        layout.edit(&repository, 0).commit();
        figures.time(&format!("{layout:?} Argo CD commit"), &lab, || {
            let refresh =
                json!({"metadata": {"annotations": {"argocd.argoproj.io/refresh": "normal"}}});
            lab.call("PATCH", path, "application/merge-patch+json", &refresh).unwrap();
            wait(50, || has_edit_in_place(&lab, layout))
        });
    }
    Some(())
}
