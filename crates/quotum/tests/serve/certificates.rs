//! Certificates that change while requests go on, and callers' certificates.

use std::fs;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use quotum_testkit::objects::reference;
use quotum_testkit::{Enforcer, Http, Plane, Run, Value, free_port, json, wait_until, webhook_configuration};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

use crate::callers::review_of_a_pod;
use crate::rig::{HOME, QUOTUM, Rig, Team, assert_forbidden};

/// The files of a certificate, its key and its authority.
struct Files([String; 3]);

impl Files {
    fn new(folder: &Path, name: &str) -> Self {
        Self(["crt", "key", "ca"].map(|ending| format!("{}/{name}.{ending}", folder.display())))
    }

    /// Writes a certificate for `host` from a new authority, and gives that authority.
    fn issue(&self, host: &str) -> String {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(rcgen::DnType::CommonName, format!("operator {}", fastrand::u64(..)));
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let leaf = CertificateParams::new([host.into()]).unwrap().signed_by(&key, &authority).unwrap();
        for (path, text) in self.0.iter().zip([leaf.pem(), key.serialize_pem(), authority.pem()]) {
            fs::write(path, text).unwrap();
        }
        authority.pem()
    }

    fn flags(&self) -> [&str; 6] {
        ["--tls-cert", &self.0[0], "--tls-key", &self.0[1], "--tls-ca", &self.0[2]]
    }
}

fn is_signed_by(replica: &Enforcer, authority: &str) -> bool {
    Http::tls(replica.port, authority.as_bytes()).get("/").code == 404
}

/// Waits, and fails if meanwhile a request is not judged, or a new connection to any replica would not be trusted.
fn without_a_failure(rig: &Rig, team: &Team, what: &str, done: impl Fn() -> bool) {
    wait_until(what, || {
        let is_done = done();
        assert_forbidden(&team.add_pod(0), "exceeded quota");
        for replica in &rig.replicas {
            let connect = || replica.review_client(rig.api()).0.get("/").code == 404;
            // The bundle that was read may be older than the certificate, if this thread was held up in between.
            assert!(connect() || connect(), "the API server would not trust a replica");
        }
        is_done
    });
}

#[test]
fn the_authority_and_the_secret_path_rotate_without_a_failed_request() {
    let mut rig = Rig::new(&[]).with_replicas(1);
    let (api, team) = (rig.api().clone(), rig.team(1, "pods=0"));
    let refused_until = |what, done: &dyn Fn() -> bool| {
        wait_until(what, || {
            assert_forbidden(&team.add_pod(0), "exceeded quota");
            done()
        });
    };
    let (trusting_the_first, first_path) = rig.leader().review_client(&api);
    let review = review_of_a_pod(&team.namespaces[0]);
    rig.add_replica(&[]);
    refused_until("the first path to be retired", &|| trusting_the_first.post(&first_path, &review).code == 404);

    let secret = reference("v1", "Secret", HOME, "quotum-ca");
    let backdate = |index: usize, days: i64| {
        let stored = BASE64_STANDARD.decode(api.get(&secret).ok()["data"]["authorities.json"].as_str().unwrap());
        let mut authorities: Value = serde_json::from_slice(&stored.unwrap()).unwrap();
        authorities[index]["created"] = json!(jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days));
        api.patch(&secret, &json!({"stringData": {"authorities.json": authorities.to_string()}})).ok();
    };
    let trusted = || {
        let bundle = api.get(&webhook_configuration()).ok()["webhooks"][0]["clientConfig"]["caBundle"].clone();
        String::from_utf8(BASE64_STANDARD.decode(bundle.as_str().unwrap()).unwrap()).unwrap()
    };
    let first = trusted();
    backdate(0, 200);
    let reloaded = |replica: &Enforcer| replica.process.log().contains("certificates have changed");
    refused_until("a second authority", &|| trusted() != first && rig.replicas.iter().all(reloaded));
    let second = trusted().strip_prefix(&first).expect("the first is still trusted").to_owned();
    backdate(1, 1);
    let signed_by_second = |replica: &Enforcer| Http::tls(replica.port, second.as_bytes()).get("/").code == 404;
    refused_until("the second authority to sign", &|| rig.replicas.iter().all(signed_by_second));
}

#[test]
fn a_change_to_the_operators_certificate_and_of_its_authority_fails_no_request() {
    let mut rig = Rig::new(&[]).with_replicas(1);
    let team = rig.team(1, "pods=0");
    // Each pod has its own copy of the files, and their kubelets update them at different times.
    let files = ["first", "second"].map(|name| Files::new(rig.plane.folder(), name));
    for own in &files {
        let authority = own.issue("127.0.0.1");
        rig.add_replica(&own.flags());
        without_a_failure(&rig, &team, "its certificate", || is_signed_by(rig.replicas.last().unwrap(), &authority));
    }
    assert!(rig.take_replica(0).process.terminate().success());

    let leader = rig.leader_index();
    for index in [1 - leader, leader] {
        let renewed = files[index].issue("127.0.0.1");
        without_a_failure(&rig, &team, "the new certificate", || is_signed_by(&rig.replicas[index], &renewed));
    }

    files[leader].issue("127.0.0.2");
    let is_passed_over = || rig.replicas[leader].process.log().contains("not valid for name");
    without_a_failure(&rig, &team, "a certificate for another name to be passed over", is_passed_over);
}

#[test]
fn a_replica_that_requires_a_client_certificate_is_ready_only_if_the_api_server_has_that_one() {
    let folder = tempfile::tempdir().unwrap();
    let [right, wrong] = ["right", "wrong"].map(|name| Files::new(folder.path(), name));
    right.issue("127.0.0.1");
    wrong.issue("127.0.0.1");
    let (users, plugins) = (folder.path().join("users.json"), folder.path().join("plugins.json"));
    let user = json!({"name": "*", "user": {"client-certificate": right.0[0], "client-key": right.0[1]}});
    fs::write(&users, json!({"apiVersion": "v1", "kind": "Config", "users": [user]}).to_string()).unwrap();
    let api_version = "apiserver.config.k8s.io/v1";
    let settings = json!({"apiVersion": api_version, "kind": "WebhookAdmissionConfiguration", "kubeConfigFile": users});
    let plugin = json!({"name": "ValidatingAdmissionWebhook", "configuration": settings});
    let admission = json!({"apiVersion": api_version, "kind": "AdmissionConfiguration", "plugins": [plugin]});
    fs::write(&plugins, admission.to_string()).unwrap();
    let flag = format!("--admission-control-config-file={}", plugins.display());
    let mut rig = Rig::on(Plane::builder().controllers(&[]).api_server_flag(&flag).start()).with_replicas(1);
    let team = rig.team(1, "pods=0");

    let flags = ["--url", &rig.service.url(), "--owner-cluster-role=quotum", "--client-ca", &wrong.0[2]];
    let mistaken = Enforcer::spawn(QUOTUM, &rig.account, free_port(), &flags);
    wait_until("the preflight to fail", || mistaken.process.log().contains("does not meet --client-ca"));
    assert!(!mistaken.is_ready());
    drop(mistaken);

    rig.add_replica(&["--client-ca", &right.0[2]]);
    assert!(rig.take_replica(0).process.terminate().success());
    assert_forbidden(&team.add_pod(0), "exceeded quota");
    assert_eq!(rig.leader().review_client(rig.api()).0.get("/").code, 0);
    let mut certified = rig.plane.kubectl();
    certified.args(["get", "--raw=/", "--server", &rig.leader().url(), "--insecure-skip-tls-verify"]);
    let said = certified.args(["--client-certificate", &right.0[0], "--client-key", &right.0[1]]).finish().stderr;
    assert!(said.contains("NotFound"), "{said}");
}
