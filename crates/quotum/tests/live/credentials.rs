//! Kubeconfigs that work with kubectl work here.

use std::fs;
use std::process::Command;

use quotum_testkit::{Plane, Run, Value, json};

use crate::support::{data, plane, quotum, quotum_alone};

fn kubeconfig(plane: &Plane) -> Value {
    serde_json::from_slice(&fs::read(plane.kubeconfig()).unwrap()).unwrap()
}

#[test]
fn a_self_signed_server_and_a_version_1_client_certificate() {
    let folder = tempfile::tempdir().unwrap();
    let script = "set -e
        key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
        openssl req -x509 $key -subj /CN=own -addext subjectAltName=DNS:own.test -keyout own.key -out own.crt
        openssl req -x509 $key -subj /CN=clients -keyout ca.key -out ca.crt
        openssl req $key -subj /CN=ada/O=system:masters -keyout ada.key -out ada.csr
        openssl x509 -req -in ada.csr -CA ca.crt -CAkey ca.key -set_serial 1 -out ada.crt";
    Command::new("sh").args(["-c", script]).current_dir(&folder).run();
    let file = |name: &str| folder.path().join(name).display().to_string();
    let plane = Plane::builder()
        .controllers(&[])
        .api_server_flag(&format!("--client-ca-file={}", file("ca.crt")))
        .api_server_flag(&format!("--tls-sni-cert-key={},{}:own.test", file("own.crt"), file("own.key")))
        .start();

    let mut config = kubeconfig(&plane);
    config["clusters"][0]["cluster"]["certificate-authority"] = "own.crt".into();
    config["clusters"][0]["cluster"]["tls-server-name"] = "own.test".into();
    config["users"][0]["user"] = json!({"client-certificate": "ada.crt", "client-key": "ada.key"});
    fs::write(file("config"), config.to_string()).unwrap();
    let top = || quotum_alone(&format!("top pods --kubeconfig {}", file("config")));
    assert_eq!(data(&mut top())["items"], json!([]));
    let pem = |name| fs::read_to_string(file(name)).unwrap();
    let answer = json!({"status": {"clientCertificateData": pem("ada.crt"), "clientKeyData": pem("ada.key")}});
    config["users"][0]["user"] = json!({"exec": {"command": "printf", "args": ["%s", answer.to_string()]}});
    fs::write(file("config"), config.to_string()).unwrap();
    assert_eq!(data(&mut top())["items"], json!([]));
    let distrusted = top().args(["--certificate-authority", &file("ca.crt")]).finish();
    assert!(distrusted.code == Some(2) && distrusted.stderr.contains("invalid peer certificate"), "{distrusted:?}");
}

#[test]
fn a_credential_plugin_runs_once() {
    let (mut config, calls) = (kubeconfig(plane()), plane().folder().join("plugin-calls"));
    let api_version = "client.authentication.k8s.io/v1";
    let user = &mut config["users"][0]["user"];
    let answer = json!({"apiVersion": api_version, "kind": "ExecCredential", "status": {"token": user["token"]}});
    let arguments = json!(["-c", r#"echo call >>"$0"; echo "$1""#, calls, answer.to_string()]);
    *user =
        json!({"exec": {"apiVersion": api_version, "command": "sh", "args": arguments, "interactiveMode": "Never"}});
    let path = plane().folder().join("plugin-config");
    fs::write(&path, config.to_string()).unwrap();
    // Like kubectl, it passes over a listed file that does not exist.
    quotum(plane(), "top quotas").env("KUBECONFIG", format!("/nonexistent:{}", path.display())).run();
    assert_eq!(fs::read_to_string(calls).unwrap(), "call\n");
}

#[test]
fn a_credential_plugin_gets_no_manifests_and_can_still_speak() {
    let (mut config, seen) = (kubeconfig(plane()), plane().folder().join("plugin-input"));
    let api_version = "client.authentication.k8s.io/v1";
    let user = &mut config["users"][0]["user"];
    let answer = json!({"apiVersion": api_version, "kind": "ExecCredential", "status": {"token": user["token"]}});
    let script = r#"{ cat; echo "$KUBERNETES_EXEC_INFO"; } >"$0"; echo please log in >&2; echo "$1""#;
    let arguments = json!(["-c", script, seen, answer.to_string()]);
    *user = json!({"exec": {"apiVersion": api_version, "command": "sh", "args": arguments}});
    let path = plane().folder().join("prompting-config");
    let mut check = |mode: &str| {
        config["users"][0]["user"]["exec"]["interactiveMode"] = mode.into();
        fs::write(&path, config.to_string()).unwrap();
        let manifest = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}});
        quotum(plane(), "check --live -").env("KUBECONFIG", &path).input(&manifest.to_string()).finish()
    };
    let ended = check("IfAvailable");
    assert!(ended.code == Some(0) && ended.stderr.contains("please log in"), "{ended:?}");
    let info: Value = serde_json::from_slice(&fs::read(&seen).unwrap()).unwrap();
    assert_eq!(info["spec"], json!({"interactive": false}));
    let ended = check("Always");
    assert!(ended.code == Some(2) && ended.stderr.contains("no free terminal"), "{ended:?}");
}

#[test]
fn odd_proxy_variables_do_not_keep_a_command_from_its_cluster() {
    let mut top = quotum(plane(), "top quotas");
    top.env("HTTPS_PROXY", "127.0.0.1:9").env("NO_PROXY", "a,, b/c,").run();
}

#[test]
fn an_emulated_version_is_followed() {
    let plane = Plane::builder().api_server_flag("--emulated-version=1.33").start();
    // Pod-level resources came with 1.34, and before that the container has to specify its own.
    let manifests = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {cpu: 9}}}\n---\n\
        {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {resources: {requests: {cpu: 1}}, containers: [{name: c}]}}";
    let check = |flags: &[&str]| quotum(&plane, "check --live --no-dry-run -").args(flags).input(manifests).finish();
    let ended = check(&[]);
    assert!(ended.stdout.contains("must-specify"), "{ended:?}");
    assert_eq!(check(&["--kube-version", "1.34"]).code, Some(0));
}
