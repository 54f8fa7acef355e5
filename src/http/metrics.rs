//! Prometheus metrics. Labels are route patterns, methods and statuses, and never a caller's text.

use std::sync::Arc;
use std::time::Duration;

use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusRecorder};

const BUCKETS: [f64; 12] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0];

pub struct Metrics(Arc<PrometheusRecorder>);

impl Metrics {
    pub fn start() -> Self {
        let recorder = PrometheusBuilder::new().set_buckets(&BUCKETS).expect("there are buckets").build_recorder();
        let handle = recorder.handle();
        // The recorder keeps every observation until it is scraped or told to fold them.
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(2)).await;
                handle.run_upkeep();
            }
        });
        Self(recorder.into())
    }

    pub fn count(&self, method: &'static str, route: &str, status: u16, elapsed: Duration) {
        metrics::with_local_recorder(&*self.0, || {
            let labels = [("method", method.to_owned()), ("route", route.to_owned()), ("status", status.to_string())];
            metrics::counter!("regimen_http_requests_total", &labels).increment(1);
            metrics::histogram!("regimen_http_request_duration_seconds", &labels[..2]).record(elapsed);
        });
    }

    pub fn set(&self, gauge: &'static str, value: f64) {
        metrics::with_local_recorder(&*self.0, || metrics::gauge!(gauge).set(value));
    }

    pub fn render(&self) -> String {
        self.0.handle().render()
    }
}
