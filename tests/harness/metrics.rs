//! Pages of metrics, in Prometheus' text format.

pub fn total(page: &str, is_meant: impl Fn(&str) -> bool) -> f64 {
    let value = |line: &str| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap();
    page.lines().filter(|line| is_meant(line)).map(value).fold(0.0, |sum, value| sum + value)
}

/// Remuda's or a Go client's own count of its writes, and of the conflicts among them.
pub fn client_writes(page: &str) -> (f64, f64) {
    let is_write = |line: &str| {
        ["rest_client_requests_total{", "remuda_api_requests_total{"]
            .iter()
            .any(|it| line.starts_with(it))
            && !line.contains("\"GET\"")
    };
    (total(page, is_write), total(page, |line| is_write(line) && line.contains("\"409\"")))
}
