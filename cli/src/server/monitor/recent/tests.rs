use playervault::{ErrorKind, Operation, Time};
use serde_json::{Value, json};

use super::*;
use crate::server::monitor::AlertKind;

/// Of a server that saves 10 times a second, in 1 to 2.5 ms. One save in ten fails.
fn report(run: u128, second: u64) -> Metrics {
    let mut metrics = Metrics::default();
    metrics.run = Uuid::from_u128(run);
    metrics.taken = Time::from_unix_micros(0) + Duration::from_secs(second);
    let saves = json!({
        "operation": Operation::Save,
        "succeeded": 9 * second,
        "failed": [[ErrorKind::Unavailable, second]],
        "by_latency": [0, 0, 0, 0, 10 * second],
        "time": Duration::ZERO,
    });
    metrics.requests.push(serde_json::from_value(saves).unwrap());
    metrics
}

#[test]
fn servers_add_up_a_late_report_makes_no_dip_and_a_silent_server_drops_out() {
    let mut recent = Recent::default();
    for (now, reported) in [(100, 100), (105, 104), (110, 104), (115, 114), (130, 114)] {
        let seen = Observation { others: vec![report(2, reported)], ..Observation::default() };
        recent.note(&report(1, now), &seen, &[]);
    }
    let points = json!(recent.points(Duration::from_secs(25)));
    let saves = points.as_array().unwrap().iter().map(|point| point["requests"][3].clone());
    assert_eq!(Value::from_iter(saves), json!([20.0, 20.0, 20.0, 10.0]));
    assert_eq!(points[0]["outcomes"], json!([18.0, 0.0, 2.0]));
    assert!((points[0]["p50_ms"].as_f64().unwrap() - 1.75).abs() < 0.001);
}

#[test]
fn an_alert_that_is_still_on_outlasts_any_number_that_are_over() {
    let mut recent = Recent::default();
    recent.note_alert(&Change::Fired(AlertKind::OverQuota, "full".into()), "then".into());
    for _ in 0..2 * ALERTS_KEPT {
        recent.note_alert(&Change::Fired(AlertKind::Failures, "again".into()), "later".into());
        recent.note_alert(&Change::Resolved(AlertKind::Failures), "later".into());
    }
    let on = recent.alerts.iter().filter(|alert| alert.until.is_none());
    assert_eq!(Vec::from_iter(on.map(|alert| &alert.why)), ["full"]);
    assert_eq!(recent.alerts.len(), ALERTS_KEPT);
}
