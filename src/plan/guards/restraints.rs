//! A setting that restrains and matches nothing is most often misspelt, and machines would then be
//! replaced after all.

use crate::api::layout::Layout;
use crate::desired::config::Fields;
use crate::desired::validate::OWN_CRDS;
use crate::object::json::from_dotted;
use crate::object::{Json, Key, Object, kinds};
use crate::plan::PlanInput;
use crate::plan::remarks::Remarks;
use crate::plan::unit::Unit;
use crate::text::Problem;
use crate::text::problem::suggestion;

pub fn windows(input: PlanInput, _: &[Unit]) -> Remarks {
    let config = &input.desired.config;
    let mut remarks = Remarks::default();

    for cluster in config.rollouts.named_by_windows() {
        let is_its = |object: &Object| object.cluster().as_ref() == Some(&cluster);
        if input.desired.get(&cluster).is_some() || input.desired.objects().any(is_its) {
            continue;
        }

        let paths: Vec<String> =
            input.desired.of_kind(&kinds::CLUSTER).map(|it| it.identity().path()).collect();
        let near = suggestion(&cluster.path(), paths.iter().map(String::as_str));
        let said = format!("a window names {}, which is not in Git", cluster.path());
        if input.live.get(&cluster).is_some() {
            let message = format!("{said}; that is an error once it is gone, so take it out");
            remarks.warnings.push(Problem::in_file(&config.file, message));
        } else {
            let message =
                format!("{said}, so it restrains nothing; correct it or take it out{near}");
            remarks.errors.push(Problem::in_file(&config.file, message));
        }
    }
    remarks
}

pub fn window_selectors(input: PlanInput, _: &[Unit]) -> Remarks {
    let config = &input.desired.config;
    let live = input.live.of_kind(&kinds::CLUSTER).map(|cluster| &**cluster);
    let clusters: Vec<&Object> = input.desired.of_kind(&kinds::CLUSTER).chain(live).collect();

    let selectors = config.rollouts.all_windows().filter_map(|window| window.selector.as_ref());
    let idle = selectors.filter(|selector| !clusters.iter().any(|it| selector.matches(it)));
    let problems = idle.map(|selector| {
        let message = format!(
            "no Cluster has {selector}, so its window restrains nothing; correct it or take it out"
        );
        Problem::in_file(&config.file, message)
    });
    // Offline, Clusters that are kept elsewhere cannot be seen.
    if clusters.is_empty() { Remarks::warnings(problems) } else { Remarks::errors(problems) }
}

pub fn in_place(input: PlanInput, _: &[Unit]) -> Remarks {
    input.desired.config.in_place_rules().iter().map(|rule| check(input, rule)).collect()
}

fn check(input: PlanInput, rule: &Fields) -> Remarks {
    let problem = |message: String| Problem::in_file(&input.desired.config.file, message);
    let Some(sample) = input.desired.objects().find(|object| rule.names(&object.kind())) else {
        // The config itself warns of a kind that is like none in Git.
        let is_alike = |key: &&Key| key.kind.name.eq_ignore_ascii_case(&rule.kind);
        return Remarks::errors(input.desired.manifests.keys().find(is_alike).map(|key| {
            problem(format!(
                "inPlace names {}, which is no kind; write {}",
                rule.kind, key.kind.name
            ))
        }));
    };

    let kind = sample.kind();
    let layout = match OWN_CRDS.get(&kind) {
        Some(crd) if !kind.is_upstreams() => Layout::defined(crd, sample.version()),
        _ => input.live.layout(sample),
    };

    let mut remarks = Remarks::default();
    for path in &rule.paths {
        let pointer = from_dotted(path);
        let live = input.live.of_kind(&kind).map(|object| &**object);
        if input.desired.of_kind(&kind).chain(live).any(|object| object.has(&pointer))
            || layout.has(&pointer)
        {
            continue;
        }

        let name = &kind.name;
        if layout.is_known() && !layout.is_free_form(&pointer) {
            remarks.errors.push(problem(format!(
                "inPlace names {path}, and a {name} has no such field; correct it"
            )));
        } else {
            remarks.warnings.push(problem(format!(
                "inPlace names {path}, which no {name} has; check the spelling"
            )));
        }
    }
    remarks
}
