//! A generated repository: 100 services in each of three clusters, half of them kustomizations and half charts.

use std::fs;
use std::path::Path;

use quotum_testkit::{Value, json, objects};

const CLUSTERS: [&str; 3] = ["development", "staging", "production"];
const SERVICES: usize = 100;
const SERVICES_PER_TEAM: usize = 5;

/// The overlay that the benchmark changes.
pub const CHANGED: &str = "services/service-0/production/kustomization.yaml";

fn write(root: &Path, name: &str, text: &str) {
    fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
    fs::write(root.join(name), text).unwrap();
}

fn yaml(objects: &[Value]) -> String {
    objects.iter().map(|object| serde_saphyr::to_string(object).unwrap()).collect::<Vec<_>>().join("---\n")
}

/// The files of one service, with 77 in the place of its replicas.
fn manifests(name: &str) -> [(&'static str, String); 4] {
    let pod = objects::pod_spec("cpu=100m,memory=128Mi", "cpu=200m,memory=256Mi");
    let service = json!({"selector": {"app": name}, "ports": [{"port": 80}]});
    let mut settings = objects::reference("v1", "ConfigMap", "", name);
    settings["data"] = (0..20).map(|number| (format!("SETTING_{number}"), "a value of some length")).collect();
    [
        ("deployment.yaml", objects::workload("Deployment", "", name, 77, &pod)),
        ("service.yaml", objects::with_spec("v1", "Service", "", name, service)),
        ("settings.yaml", settings),
        ("account.yaml", objects::reference("v1", "ServiceAccount", "", name)),
    ]
    .map(|(file, object)| (file, yaml(&[object])))
}

pub fn overlay(service: &str, replicas: u32) -> String {
    format!("resources: [../base]\nreplicas:\n- name: {service}\n  count: {replicas}\n")
}

/// Writes the repository, and returns the command line that renders each application.
pub fn generate(root: &Path) -> Vec<String> {
    let mut commands = Vec::new();
    for number in 0..SERVICES {
        let (name, team) = (format!("service-{number}"), format!("team-{}", number / SERVICES_PER_TEAM));
        let (folder, is_chart) = (format!("services/{name}"), number % 2 == 1);
        for (file, text) in manifests(&name) {
            if is_chart {
                write(
                    root,
                    &format!("{folder}/templates/{file}"),
                    &text.replace(": 77\n", ": {{ .Values.replicas }}\n"),
                );
            } else {
                write(root, &format!("{folder}/base/{file}"), &text);
            }
        }
        if is_chart {
            write(root, &format!("{folder}/Chart.yaml"), &format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n"));
        } else {
            let files = manifests(&name).map(|(file, _)| file).join(", ");
            write(root, &format!("{folder}/base/kustomization.yaml"), &format!("resources: [{files}]\n"));
        }
        // Each cluster has its own number of replicas, so that no rendering can stand in for another.
        for (replicas, cluster) in (1..).zip(CLUSTERS) {
            let mut source = json!({"repoURL": "https://git.example/platform.git", "path": folder});
            if is_chart {
                write(root, &format!("{folder}/{cluster}.yaml"), &format!("replicas: {replicas}\n"));
                source["helm"] = json!({"releaseName": name, "valueFiles": [format!("{cluster}.yaml")]});
                commands
                    .push(format!("helm template {name} {folder} --namespace {team} --values {folder}/{cluster}.yaml"));
            } else {
                write(root, &format!("{folder}/{cluster}/kustomization.yaml"), &overlay(&name, replicas));
                source["path"] = format!("{folder}/{cluster}").into();
                commands.push(format!("kustomize build {folder}/{cluster}"));
            }
            let spec = json!({"source": source, "destination": {"name": cluster, "namespace": team}});
            let application =
                objects::with_spec("argoproj.io/v1alpha1", "Application", "argocd", &format!("{name}-{cluster}"), spec);
            write(root, &format!("argocd/{cluster}/{name}.yaml"), &yaml(&[application]));
        }
        let quota = objects::resource_quota(&team, "team", "pods=20,requests.cpu=2,limits.memory=5Gi");
        write(root, &format!("teams/{team}.yaml"), &yaml(&[objects::namespace(&team, ""), quota]));
    }
    commands
}
