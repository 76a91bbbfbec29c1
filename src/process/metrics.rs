//! What the process counts. `agent::gauges` adds what it can see at each scrape.

use std::sync::LazyLock;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub type Labels = Vec<(&'static str, String)>;

pub static API_REQUESTS: LazyLock<Family<Labels, Counter>> = LazyLock::new(Family::default);
pub static ACTUATOR_CALLS: LazyLock<Family<Labels, Counter>> = LazyLock::new(Family::default);
pub static SYNCS: LazyLock<Family<Labels, Counter>> = LazyLock::new(Family::default);
pub static NOTIFICATIONS: LazyLock<Family<Labels, Counter>> = LazyLock::new(Family::default);
pub static DRIFT_CORRECTIONS: LazyLock<Counter> = LazyLock::new(Counter::default);
pub static SYNC_SECONDS: LazyLock<Histogram> =
    LazyLock::new(|| Histogram::new(exponential_buckets(0.005, 3.0, 10)));

pub fn registry() -> Registry {
    let mut registry = Registry::with_prefix("remuda");
    registry.register(
        "api_requests",
        "Requests to API servers, watches aside",
        API_REQUESTS.clone(),
    );
    registry.register("actuator_calls", "Calls to actuators", ACTUATOR_CALLS.clone());
    registry.register("syncs", "Passes over the whole fleet", SYNCS.clone());
    registry.register("sync_duration_seconds", "How long a pass took", SYNC_SECONDS.clone());
    registry.register("notifications", "Attempts to send a notification", NOTIFICATIONS.clone());
    registry.register("drift_corrections", "Objects that were put back", DRIFT_CORRECTIONS.clone());
    registry
}
