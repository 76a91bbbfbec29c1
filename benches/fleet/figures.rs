//! What was measured, and how it stands against the targets.

use std::collections::BTreeMap;

/// The least of the figures on the left, divided by the one on the right, and what that should be.
const RATIOS: &[(&[&str], &str, &str)] = &[
    (
        &["Files kubectl commit s", "Files Flux commit s", "Files Argo CD commit s"],
        "Files Remuda commit s",
        "at least 50",
    ),
    (
        &["Overlays kubectl commit s", "Overlays Flux commit s", "Overlays Argo CD commit s"],
        "Overlays Remuda commit s",
        "at least 50",
    ),
    (&["Helm kubectl commit s"], "Helm Remuda commit s", "at least 50"),
    (
        &["Class kubectl commit s", "Class Flux commit s", "Class Argo CD commit s"],
        "Class Remuda commit s",
        "at least 50",
    ),
    (&["2000 clusters commit s"], "200 clusters commit s", "at most 2"),
    (&["Files kubectl preview s"], "Files Remuda preview s", "at least 30"),
    (&["Overlays Remuda preview s"], "Files Remuda preview s", "at most 3"),
    (&["Overlays Remuda offline preview s"], "Files Remuda offline preview s", "at most 3"),
    (&["Overlays one by one s"], "Overlays Remuda render s", "over 1"),
    (&["Helm Remuda preview s"], "Files Remuda preview s", "at most 3"),
    (&["Helm Remuda offline preview s"], "Files Remuda offline preview s", "at most 3"),
    (&["Helm one by one s"], "Helm Remuda render s", "over 1"),
    (&["Files kubectl preview s"], "Files Remuda whole plan s", "at least 15"),
    (&["Files Remuda first sync s"], "floor dry runs and applies s", "at most 1.2"),
    (&["Files Flux peak MiB"], "Files Remuda peak MiB", "at least 4"),
    (&["Remuda drift p95 ms"], "floor one write ms", "under 20"),
    (&["upstream 100 machines s"], "Remuda 100 machines s", "at least 2.9"),
    (&["upstream 100 machines writes"], "Remuda 100 machines writes", "at least 5"),
    (&["upstream 100 machines CPU s"], "Remuda 100 machines CPU s", "at least 10"),
    (&["upstream 100 machines peak MiB"], "Remuda 100 machines peak MiB", "at least 3"),
    (&["upstream step s"], "Remuda step s", "at least 20"),
    (&["upstream unlimited step s"], "Remuda step s", "no target"),
    (&["2000 clusters CPU s"], "200 clusters CPU s", "at most 12"),
    (&["2000 clusters peak MiB"], "200 clusters peak MiB", "at most 10"),
    (&["2000 clusters writes"], "200 clusters writes", "at most 11"),
    (&["1000 at once CPU s"], "100 at once CPU s", "at most 12"),
    (&["1000 at once peak MiB"], "100 at once peak MiB", "at most 10"),
    (&["1000 at once writes"], "100 at once writes", "at most 11"),
    (&["1000 at once conflicts"], "1000 at once writes", "under 0.02"),
];

#[derive(Default)]
pub struct Figures(BTreeMap<String, Vec<f64>>);

pub fn quantile(samples: &[f64], share: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

impl Figures {
    /// A name ends in its unit.
    pub fn add(&mut self, name: &str, value: f64) {
        println!("{name}: {value:.3}");
        self.0.entry(name.to_owned()).or_default().push(value);
    }

    fn median(&self, name: &str) -> Option<f64> {
        self.0.get(name).map(|samples| quantile(samples, 0.5))
    }

    pub fn report(&self) {
        println!("\n## Medians");
        for (name, samples) in &self.0 {
            let [least, median, most] = [0.0, 0.5, 1.0].map(|share| quantile(samples, share));
            println!("{name}: {median:.3} ({least:.3} to {most:.3} in {})", samples.len());
        }
        println!("\n## Ratios");
        for (rivals, below, target) in RATIOS {
            let measured = rivals.iter().filter_map(|name| Some((name, self.median(name)?)));
            match measured.min_by(|one, other| one.1.total_cmp(&other.1)).zip(self.median(below)) {
                Some(((above, one), other)) => {
                    println!("{above} / {below}: {:.3} ({target})", one / other)
                }
                None => println!("{} / {below}: not measured", rivals.join(" or ")),
            }
        }
    }
}
