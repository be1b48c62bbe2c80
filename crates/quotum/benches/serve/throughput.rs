//! Pod creation under a cluster quota, beside an empty webhook and the built-in quota, in short shuffled rounds.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures::future::join_all;
use quotum_testkit::objects::{cluster_quota, map, pod, resource_quota};
use quotum_testkit::{Api, EmptyWebhook, Enforcer, Plane, Value, json, runtime, wait_until};

use crate::{Route, Targets, create_namespaces, defaults, in_parallel, plane, start_replicas};

const CLIENTS: usize = 32;
const ROUNDS: usize = 150;
const WARM_UP_ROUNDS: usize = 10;
const ROUND: Duration = Duration::from_millis(100);
const HARD: &str = "pods=10M,requests.cpu=10M,requests.memory=10Pi,limits.cpu=10M,limits.memory=10Pi";
const ALLOWED: &str = r#"quotum_decisions_total{decision="allowed"}"#;

/// One way of admitting pods, with namespaces of its own.
struct Arm {
    namespaces: Vec<String>,
    /// For each namespace, where to post what.
    requests: Vec<(String, String)>,
    created: AtomicUsize,
    elapsed: Duration,
    /// What the replicas of `serve` used meanwhile. They watch the pods of every arm.
    enforcer_cpu: Duration,
}

impl Arm {
    fn new(api: &Api, team: &str, namespaces: usize) -> Self {
        let namespaces = create_namespaces(api, team, namespaces);
        let requests = namespaces.iter().map(|namespace| sample_pod(namespace));
        let requests = requests.map(|pod| (api.collection(&pod), pod.to_string())).collect();
        Self { namespaces, requests, created: 0.into(), elapsed: Duration::ZERO, enforcer_cpu: Duration::ZERO }
    }

    /// Lasts until the last request that started in time is answered.
    fn round(&mut self, api: &Api, replicas: &[Enforcer]) {
        let cpu = || replicas.iter().map(|replica| replica.process.cpu_time()).sum::<Duration>();
        let (cpu_before, start) = (cpu(), Instant::now());
        let client = async |_| {
            while start.elapsed() < ROUND {
                let (path, body) = &self.requests[self.created.fetch_add(1, Ordering::Relaxed) % self.requests.len()];
                let reply = api.post(path, body.clone().into()).await;
                assert!(reply.is_ok(), "{reply:?}");
            }
        };
        runtime().block_on(join_all((0..CLIENTS).map(client)));
        self.elapsed += start.elapsed();
        self.enforcer_cpu += cpu().saturating_sub(cpu_before);
    }

    fn reset(&mut self) {
        (self.created, self.elapsed, self.enforcer_cpu) = Default::default();
    }

    fn created(&self) -> u32 {
        self.created.load(Ordering::Relaxed).try_into().unwrap()
    }

    /// Its webhook saw its pods and no others. A generated name that is taken is reviewed again, which adds a few.
    fn assert_reviewed(&self, reviews: f64) {
        let each = reviews / f64::from(self.created());
        assert!((1.0..1.01).contains(&each), "{each} reviews a pod in {}", self.namespaces[0]);
    }

    fn rate(&self) -> f64 {
        f64::from(self.created()) / self.elapsed.as_secs_f64()
    }
}

fn sample_pod(namespace: &str) -> Value {
    pod(namespace, "web-", "cpu=100m,memory=128Mi", "cpu=200m,memory=256Mi")
}

pub fn run(namespaces: usize, route: Route, targets: &mut Targets) {
    let plane = plane();
    let api = plane.api();
    let mut arms = ["empty", "control", "built-in", "quotum"].map(|team| Arm::new(api, team, namespaces));
    let webhooks = ["empty", "control"].map(|team| EmptyWebhook::register(api, team, &format!("team={team}")));
    in_parallel(&arms[2].namespaces, |namespace| add_built_in_quota(api, namespace));
    let replicas = start_replicas(&plane, route);
    defaults::apply_to_every_team(api, arms.len() * namespaces, targets);
    let quota = api.create(&cluster_quota("team", "team=quotum", HARD)).ok();
    api.wait_until_enforced(&quota, &arms[3].namespaces);
    let allowed = || replicas[0].metric(ALLOWED).unwrap_or_default();
    wait_until("the other arms to be exempt from quotum", || {
        let before = allowed();
        api.dry_run(&sample_pod(&arms[0].namespaces[0])).is_ok() && allowed() <= before
    });

    let mut order = [0, 1, 2, 3];
    let mut random = fastrand::Rng::with_seed(1);
    let mut play = |arms: &mut [Arm; 4], rounds| {
        for _ in 0..rounds {
            random.shuffle(&mut order);
            for arm in order {
                arms[arm].round(api, &replicas);
            }
        }
    };
    play(&mut arms, WARM_UP_ROUNDS);
    arms.iter_mut().for_each(Arm::reset);
    let (allowed_before, _) = (allowed(), webhooks.each_ref().map(EmptyWebhook::take_reviews));
    play(&mut arms, ROUNDS);

    let [empty, _, built_in, quotum] = &arms;
    let reviews = webhooks[0].take_reviews();
    empty.assert_reviewed(u32::try_from(reviews.len()).unwrap().into());
    quotum.assert_reviewed(allowed() - allowed_before);
    assert_eq!(replicas.last().unwrap().is_leader(), route == Route::Leader);

    println!("{namespaces} namespaces an arm, through the {route:?}");
    for (name, arm) in ["empty webhook", "second empty webhook", "built-in quota", "quotum"].iter().zip(&arms) {
        let (share, cpu) = (100.0 * arm.rate() / empty.rate(), arm.enforcer_cpu / arm.created());
        println!("  {name:<21}{:6.0} pods/s {share:6.1}%   serve's CPU a pod {cpu:.0?}", arm.rate());
    }
    println!("  quotum over the built-in quota: {:.2} times", quotum.rate() / built_in.rate());
    // The API server may stay busy for seconds after the rounds, and on a small machine a review then waits for a core.
    let (first_half, second_half) = reviews.split_at(reviews.len() / 2);
    replay(&plane, replicas.last().unwrap(), first_half, "straight after the rounds");
    wait_for_idle_api_server(&plane);
    let p99 = replay(&plane, replicas.last().unwrap(), second_half, "once the API server is idle");
    if route == Route::Follower {
        targets.judge("90% of the empty webhook", quotum.rate() > 0.90 * empty.rate());
    } else if namespaces == 1000 {
        targets.judge("95% of the empty webhook", quotum.rate() > 0.95 * empty.rate());
        targets.judge("twice the built-in quota", quotum.rate() >= 2.0 * built_in.rate());
        targets.judge("reviews under 1 ms at p99", p99 < Duration::from_millis(1));
        drop(replicas);
        let [unwatched, watched, ..] = &mut arms;
        price_a_watch(api, unwatched, watched);
    }
}

/// Every arm above paid for the API server to send its pods to `serve`'s watch. This shows how much, with `serve` gone.
fn price_a_watch(api: &Api, unwatched: &mut Arm, watched: &mut Arm) {
    unwatched.reset();
    watched.reset();
    for _ in 0..ROUNDS {
        unwatched.round(api, &[]);
        let now = api.get_path("/api/v1/namespaces/default/pods?resourceVersion=0").ok();
        let path =
            format!("/api/v1/pods?watch=1&resourceVersion={}", now["metadata"]["resourceVersion"].as_str().unwrap());
        let client = api.clone();
        let watch = runtime().spawn(async move { client.fetch(&path).await });
        watched.round(api, &[]);
        assert!(!watch.is_finished(), "the watch ended early");
        watch.abort();
    }
    println!(
        "  the empty webhook with a watch on pods: {:.1}% of its rate without",
        100.0 * watched.rate() / unwatched.rate()
    );
}

/// With the status that the quota controller would give it, without which admission does not begin.
fn add_built_in_quota(api: &Api, namespace: &str) {
    let quota = api.create(&resource_quota(namespace, "team", HARD)).ok();
    let used: Value = map(HARD).as_object().unwrap().keys().map(|name| (name.clone(), "0")).collect();
    api.patch_status(&quota, &json!({"hard": map(HARD), "used": used})).ok();
}

fn wait_for_idle_api_server(plane: &Plane) {
    const WINDOW: Duration = Duration::from_millis(500);
    wait_until("the API server to use under a tenth of a core", || {
        let before = plane.api_server_cpu_time();
        std::thread::sleep(WINDOW);
        plane.api_server_cpu_time() < before + WINDOW / 10
    });
}

/// Sends the empty webhook's reviews to `replica` one at a time, moved into its namespaces. Gives the 99th percentile.
fn replay(plane: &Plane, replica: &Enforcer, reviews: &[impl AsRef<[u8]>], when: &str) -> Duration {
    let (client, path) = replica.review_client(plane.api());
    let (cpu_before, started) = (plane.api_server_cpu_time(), Instant::now());
    let mut times = runtime().block_on(async {
        let mut times = Vec::new();
        for review in reviews {
            let body = str::from_utf8(review.as_ref()).unwrap().replace("\"empty-", "\"quotum-");
            let request = http::Request::post(&path).header("content-type", "application/json").body(body.into());
            let start = Instant::now();
            let reply = client.send(request.unwrap()).await;
            times.push(start.elapsed());
            assert_eq!(reply.ok()["response"]["allowed"], true, "{}", reply.text());
        }
        times
    });
    let busy = 100.0 * plane.api_server_cpu_time().saturating_sub(cpu_before).div_duration_f64(started.elapsed());
    times.sort();
    let [median, p99] = [50, 99].map(|percentile| times[times.len() * percentile / 100]);
    println!(
        "  {} reviews replayed {when}: median {median:.0?}, p99 {p99:.1?}; the API server took {busy:.0}% of a core",
        times.len()
    );
    p99
}
