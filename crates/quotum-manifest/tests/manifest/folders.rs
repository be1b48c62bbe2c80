use std::fs;

use quotum_manifest::{Input, SkipReason};
use tempfile::TempDir;

use crate::{HEAD, JSON, try_load};

const DEPLOYMENT: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\n";

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn names_read(folder: &TempDir) -> Vec<String> {
    let (sources, loaded) = try_load(vec![Input::Path(folder.path().into())]).unwrap();
    let prefix = folder.path().as_os_str().len() + 1;
    loaded.items.iter().map(|&origin| sources.name(origin)[prefix..].to_owned()).collect()
}

/// In a folder the file is skipped for `reason`, and by name it is an error that holds `cause`.
fn assert_skipped(name: &str, text: &str, reason: SkipReason, cause: &str) {
    let folder = folder(&[(name, text)]);
    let (_, loaded) = try_load(vec![Input::Path(folder.path().into())]).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(loaded.skipped.iter().map(|skipped| skipped.reason).collect::<Vec<_>>(), [reason], "{text}");
    let error = try_load(vec![Input::Path(folder.path().join(name))]).err().unwrap();
    assert!(error.cause.contains(cause), "{text}: {error}");
}

#[test]
fn folders_are_walked_in_sorted_order() {
    let files = [("b.yml", HEAD), ("a/z.JSON", JSON), (".k8s/a.yaml", HEAD), (".git/a.yaml", HEAD), ("a.txt", HEAD)];
    let folder = folder(&[&files[..], &[(".gitignore", "b.yml")]].concat());
    assert_eq!(names_read(&folder), [".k8s/a.yaml", "a/z.JSON", "b.yml"]);
}

#[test]
fn many_files_keep_their_order() {
    let names: Vec<_> = (100..300).map(|number| format!("{number}.yaml")).collect();
    let files: Vec<_> = names.iter().map(|name| (name.as_str(), HEAD)).chain([("0.md", "")]).collect();
    assert_eq!(names_read(&folder(&files)), names);
}

#[cfg(unix)]
#[test]
fn links_are_followed_once() {
    let folder = folder(&[("a.yaml", HEAD)]);
    for (target, link) in [("a.yaml", "b.yaml"), (".", "loop"), ("gone", "dangling")] {
        std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
    }
    assert_eq!(names_read(&folder), ["a.yaml", "b.yaml"]);
}

#[test]
fn what_is_no_manifest_is_skipped() {
    for (name, text) in [
        ("kustomization.yaml", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nmetadata: {}"),
        ("Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0"),
        ("values.yaml", "kind: DaemonSet\nreplicas: 2"),
        ("ci.yml", "on: push\njobs:\n  a:\n    if: ${{ github.ref }}"),
        ("cluster.yaml", "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nnodes: []"),
        ("kubeconfig.yaml", "apiVersion: v1\nkind: Config\nusers: []"),
        ("playbook.yml", "- hosts: all"),
        ("package.json", r#"{"name": "app", "items": [1]}"#),
        ("README.md", "An app"),
    ] {
        assert_skipped(name, text, SkipReason::NotAManifest, "not a Kubernetes manifest");
    }
    assert_skipped("tsconfig.json", "{\"a\": 1 /* one */ \"b\": 2}", SkipReason::NotAManifest, "invalid JSON");
}

#[test]
fn a_template_is_skipped_with_its_reason() {
    for text in [
        format!("{{{{- if .Values.enabled }}}}\n{HEAD}{{{{- end }}}}"),
        format!("{HEAD}replicas: {{{{ .Values.replicas }}}}"),
        format!("{HEAD}labels:\n  a: b\n{{{{ include \"labels\" . | indent 2 }}}}\nspec: {{}}"),
        format!("{HEAD}labels:\n  a: b\n    {{{{- toYaml .Values.labels }}}}\n    c: d"),
        format!("{HEAD}{{% if production %}}\nreplicas: 3\n{{% endif %}}"),
        HEAD.replace("name: a", "name: 'a-{{ .Release.Name }}'"),
        HEAD.replace("name: a", "name: a, namespace: '${NAMESPACE}'"),
    ] {
        assert_skipped("a.yaml", &text, SkipReason::Template, "unrendered template");
    }
}

#[test]
fn a_patch_is_skipped_with_its_reason() {
    for text in [
        format!("{DEPLOYMENT}spec: {{replicas: 3}}"),
        format!("{DEPLOYMENT}spec: {{template: {{spec: {{containers: [{{name: a, resources: {{}}}}]}}}}}}"),
        format!("{HEAD}$patch: delete"),
        "- {op: replace, path: /spec/replicas, value: 3}".to_owned(),
    ] {
        assert_skipped("a.yaml", &text, SkipReason::Patch, "this is a patch");
    }
}

#[test]
fn a_broken_manifest_is_never_skipped() {
    for text in [
        format!("{HEAD}spec:\n  a: 1\n b: 2"),
        format!("{HEAD}spec:\n  a: 1\n b: '{{{{ .Name }}}}'"),
        format!("{HEAD}spec:\n  a: |\n    {{{{ $labels.pod }}}} is down\n b: 2"),
        format!("{HEAD}---\nreplicas: 3"),
        format!("[{JSON}]"),
        HEAD.replace("apiVersion", "apiversion"),
        HEAD.replace("kind", "Kind"),
        HEAD.replace("", "\0"),
        JSON.replace("}}", "}"),
    ] {
        let folder = folder(&[("a.yaml", &text)]);
        assert!(try_load(vec![Input::Path(folder.path().into())]).is_err(), "{text}");
    }
}
