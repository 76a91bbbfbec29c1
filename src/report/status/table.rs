//! The fleet as a table, with a row for each pool.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Cluster, Fleet, Machine, Summary};
use crate::text::printable;

const HEADINGS: [&str; 8] =
    ["CLUSTER", "STAGE", "POOL", "AVAILABLE", "VERSION", "IMAGE", "AGE", "STATE"];

type Row = [String; HEADINGS.len()];

impl Fleet {
    pub fn table(&self, now: Timestamp) -> String {
        let mut rows = vec![HEADINGS.map(str::to_owned)];
        for cluster in &self.clusters {
            let pools = cluster
                .pools
                .iter()
                .map(|it| cluster.row(&it.summary, it.replicas, &it.machines, now));
            rows.extend(pools);
            let lone =
                cluster.machines.chunks(1).map(|it| cluster.row(&it[0].summary, Some(1), it, now));
            rows.extend(lone);
            if cluster.pools.is_empty() && cluster.machines.is_empty() {
                rows.push(cluster.row(&cluster.summary, None, &[], now));
            }
        }

        let width = |column: usize| {
            rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default()
        };
        let widths: Vec<usize> = (0..HEADINGS.len()).map(width).collect();
        let line = |row: &Row| {
            let cells: Vec<String> =
                row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
            printable(&cells.join("  ").trim_end().replace('\n', " ")) + "\n"
        };
        rows.iter().map(line).collect()
    }
}

impl Cluster {
    /// The versions and images are those that run, and the age is that of the oldest machine.
    fn row(&self, pool: &Summary, size: Option<u32>, machines: &[Machine], now: Timestamp) -> Row {
        let own: Vec<&Summary> = machines.iter().map(|machine| &machine.summary).collect();
        let parts = if own.is_empty() { &[pool][..] } else { &own };
        let each = |field: fn(&Summary) -> &Option<String>| {
            let values: BTreeSet<&str> =
                parts.iter().filter_map(|part| field(part).as_deref()).collect();
            Vec::from_iter(values).join(",")
        };

        let available = own.iter().filter(|machine| machine.available).count();
        let state = match self.rollout {
            _ if self.suspended => "suspended",
            _ if self.paused => "paused",
            Some(state) => state,
            None if self.summary.available => "available",
            None => "unavailable",
        };
        let cells = [
            self.path(),
            self.stage.clone().unwrap_or_default(),
            pool.name.clone(),
            size.map_or_else(String::new, |size| format!("{available}/{size}")),
            each(|part| &part.version),
            each(|part| &part.image),
            parts
                .iter()
                .filter_map(|part| part.created)
                .min()
                .map_or_else(String::new, |it| age(it, now)),
            state.to_owned(),
        ];
        cells.map(|cell| if cell.is_empty() { "-".to_owned() } else { cell })
    }
}

fn age(created: Timestamp, now: Timestamp) -> String {
    match now.duration_since(created).as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}
