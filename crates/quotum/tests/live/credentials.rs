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
