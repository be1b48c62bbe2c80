//! kubectl commands to paste into a POSIX shell.

use std::borrow::Cow;

use quotum_cluster::Access;
use quotum_engine::{Body, Catalog, Object};
use quotum_plan::diagnosis::Change;

const RETRY_ANNOTATION: &str = "quotum.internal/retry";

/// The start of each command, which aims it at the cluster that was read. Credentials stay out of it.
pub struct Kubectl(String);

impl Kubectl {
    pub fn new(access: &Access) -> Kubectl {
        let kubeconfig = access.kubeconfig.as_ref().map(|path| path.display().to_string());
        let flags = [
            ("kubeconfig", &kubeconfig),
            ("context", &access.context),
            ("cluster", &access.cluster),
            ("user", &access.user),
            ("server", &access.server),
        ];
        let given =
            flags.into_iter().filter_map(|(flag, value)| Some(format!(" --{flag} {}", quoted(value.as_ref()?))));
        Kubectl(given.fold("kubectl".into(), |command, flag| command + &flag))
    }

    pub fn make(&self, change: &Change) -> String {
        match change {
            Change::Patch { object, style, body } => {
                format!("{} patch {} --type {style} -p {}", self.0, address(object), quoted(&body.to_string()))
            }
            Change::Delete(objects) => {
                let targets: Vec<_> = objects.iter().map(|object| target(object)).collect();
                let namespace = objects.first().map_or("", |object| &object.meta.namespace);
                format!("{} delete {} -n {}", self.0, targets.join(" "), quoted(namespace))
            }
            Change::Create(manifest) => format!("printf %s {} | {} create -f -", quoted(&manifest.to_string()), self.0),
        }
    }

    /// Any change to a workload wakes its controller, and its version is a value that it has not had before.
    pub fn wake(&self, workload: &Object) -> String {
        let mark = format!("{RETRY_ANNOTATION}={}", workload.meta.resource_version);
        format!("{} annotate {} --overwrite {}", self.0, address(workload), quoted(&mark))
    }
}

fn address(object: &Object) -> String {
    let name = &object.meta.name;
    if matches!(object.body, Body::ClusterQuota(_) | Body::AppliedQuota(_)) {
        return quoted(&format!("clusterresourcequota/{name}")).into();
    }
    format!("{} -n {}", target(object), quoted(&object.meta.namespace))
}

/// `deployment/web`
fn target(object: &Object) -> String {
    let group = if Catalog::is_built_in_group(object.group()) { String::new() } else { format!(".{}", object.group()) };
    quoted(&format!("{}{group}/{}", object.kind.to_lowercase().trim_start_matches('-'), object.meta.name)).into()
}

fn quoted(word: &str) -> Cow<'_, str> {
    let is_plain =
        word.starts_with(|c| c != '=') && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=@".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")).into() }
}

#[cfg(test)]
mod tests {
    use quotum_testkit::Run;

    use super::*;

    #[test]
    fn a_shell_reads_back_exactly_the_word() {
        for word in ["plain", "", "a b", "it's", "$(echo x)`echo y`", "*", "~", "a\\b\n;c", "'\\''", "#!{a,b}"] {
            let script = format!("printf '[%s]' {}", quoted(word));
            assert_eq!(std::process::Command::new("sh").args(["-c", &script]).run(), format!("[{word}]"));
        }
    }
}
