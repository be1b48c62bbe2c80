//! CronJobs whose Jobs run at the same time.

use quotum_testkit::objects::pod_spec;
use serde_json::Value;

use crate::support::*;

/// A time zone may follow the schedule, after ` in `.
fn scheduled(name: &str, schedule: &str) -> Value {
    let cron_job = cron_job(name, 1, "");
    match schedule.split_once(" in ") {
        Some((schedule, zone)) => cron_job.with("spec/schedule", schedule).with("spec/timeZone", zone),
        None => cron_job.with("spec/schedule", schedule),
    }
}

fn with_deadline(cron_job: Value, seconds: u32) -> Value {
    cron_job.with("spec/jobTemplate/spec/activeDeadlineSeconds", seconds)
}

/// The pods that they need at once. `check` has to agree with `size` on that.
fn pods_at_once(cron_jobs: &[Value]) -> u32 {
    let pods: u32 = exact_size(&[], cron_jobs, NS, "pods").parse().unwrap();
    let refusals = |pods: u32| check(&[&[quota(&format!("pods={pods}"))], cron_jobs].concat()).refusals().len();
    assert_eq!((refusals(pods), refusals(pods - 1)), (0, 1), "{cron_jobs:?}");
    pods
}

#[test]
fn size_leaves_room_for_all_that_share_a_schedule() {
    assert_eq!(exact_size(&[], &input("cronjobs-together"), "data-prod", "requests.memory"), "3200Mi");
}

#[test]
fn schedules_meet_by_the_calendar_and_their_time_zones() {
    let cases = [
        ("0 2 * * *", "@daily", 1),
        ("0 0 * * *", "@weekly", 2),
        ("*/15 * * * *", "5-55/10 3 * * *", 2),
        ("*/20 * * * *", "5-55/10 * * * *", 1),
        ("0 2 * * MON-FRI", "0 2 * * sat,sun", 1),
        ("0 2 29 2 *", "0 2 * * 1", 2),
        ("0 2 1 * *", "0 2 2-31 * ?", 1),
        // With both fields for days restricted, either is enough.
        ("0 2 1 * 1", "0 2 15 * *", 2),
        ("0 2 * * *", "0 2 * * * in Asia/Tokyo", 1),
        ("0 2 * * *", "0 3 * * * in Europe/Berlin", 2),
        ("0 2 * * *", "0 4 * * * in Europe/Berlin", 2),
        ("0 2 * 7 *", "0 3 * * * in Europe/Berlin", 1),
        ("30 20 * * 0", "0 2 * * 1 in Asia/Kolkata", 2),
        ("0 2 * * *", "CRON_TZ=Asia/Tokyo 0 11 * * *", 2),
        ("0 2 * * *", "@every 7h", 2),
    ];
    for (first, second, pods) in cases {
        assert_eq!(pods_at_once(&[scheduled("a", first), scheduled("b", second)]), pods, "{first} and {second}");
    }
}

#[test]
fn three_that_meet_in_pairs_never_all_run() {
    let days = ["0 0 * * 1,2", "0 0 * * 2,3", "0 0 * * 3,1"];
    assert_eq!(pods_at_once(&[scheduled("a", days[0]), scheduled("b", days[1]), scheduled("c", days[2])]), 2);
}

#[test]
fn a_job_may_run_until_its_deadline() {
    let (late, early) = (scheduled("late", "30 23 * * *"), scheduled("early", "0 1 * * *"));
    assert_eq!(pods_at_once(&[with_deadline(late.clone(), 5400), early.clone()]), 1);
    assert_eq!(pods_at_once(&[with_deadline(late, 5460), early]), 2);

    let slow = with_deadline(scheduled("slow", "*/10 * * * *"), 1500);
    assert_eq!(pods_at_once(std::slice::from_ref(&slow)), 3);
    for policy in ["Forbid", "Replace"] {
        assert_eq!(pods_at_once(&[slow.clone().with("spec/concurrencyPolicy", policy)]), 1);
    }
    let expected = ["raise `pods` to 3 in ResourceQuota quota", "set `concurrencyPolicy: Forbid` in CronJob slow"];
    assert_eq!(fix_summaries(check(&[quota("pods=2"), slow]).finding("cron-jobs-compete")), expected);
}

#[test]
fn a_running_job_stands_in_the_way_only_of_one_that_may_start_beside_it() {
    for (policy, refusals) in [("Allow", 1), ("Forbid", 0), ("Replace", 0)] {
        let tick = scheduled("tick", "* * * * *").with("spec/concurrencyPolicy", policy);
        let running = owned_by(job("tick-1", 1, ""), &tick);
        let state = [quota("pods=1"), tick.clone(), pod_of(&running, "tick-1-a", &pod_spec("", "")), running];
        assert_eq!(check_with(&state, &[tick], &[]).refusals().len(), refusals, "{policy}");
    }
}

#[test]
fn a_suspended_cron_job_meets_none() {
    assert_eq!(pods_at_once(&[scheduled("a", "@daily"), scheduled("b", "@daily").with("spec/suspend", true)]), 1);
}
