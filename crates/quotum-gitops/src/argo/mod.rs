//! What Argo CD deploys, and in which order.

mod chart;
mod generators;
mod sets;
mod source;
pub(crate) mod sync;
mod template;

use serde_json::{Value, json};

pub(crate) use self::sets::generate;
use crate::context::Context;
use crate::fields::Fields;
use crate::follow::declared::Kind;
use crate::manifests::rendered;
use crate::obstacle::{Obstacle, Result};
use crate::render::Rendering;
use crate::{Application, Deployer, Home, NamedBy, Pruning};

const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

/// The application that an Application or ApplicationSet declares, as far as that can be told without rendering.
pub(crate) fn describe(kind: Kind, manifest: &Value, parent: &Application, context: Context) -> Application {
    let (spec, policy) = (&manifest["spec"], &manifest["spec"]["syncPolicy"]);
    let title = format!("{kind:?} {}", manifest["metadata"]["name"].printed());
    // The cluster that Argo CD runs in is the one that the Application itself goes to.
    let home = cluster_of(&spec["destination"])
        .map_or(parent.home.clone(), |name| Home::Cluster(name, NamedBy::ArgoDestination));
    let namespace = spec["destination"]["namespace"].text().unwrap_or(context.settings.namespace);
    let mut application = Application::new(home.id_of(&title), title, home, namespace.into(), Deployer::Argo);
    if kind == Kind::ApplicationSet {
        if matches!(policy["applicationsSync"].text(), Some("create-only" | "create-update")) {
            application.pruning = Pruning::Never;
        }
        return application;
    }
    application.path = context.locate(sources_of(spec).iter().find_map(|source| source["path"].text()));
    application.cascades = manifest["metadata"]["finalizers"].texts().any(|name| name.starts_with(FINALIZER));
    application.pruning = match Pruning::if_enabled(&policy["automated"]["prune"]) {
        _ if policy["automated"]["enabled"] == false => Pruning::Never,
        Pruning::AsUsual if has_option(spec, "PruneLast=true") => Pruning::Last,
        other => other,
    };
    application
}

/// `None` for the cluster that Argo CD runs in.
fn cluster_of(destination: &Value) -> Option<String> {
    let name = destination["name"].text().or(destination["server"].text())?.trim_end_matches('/');
    let host = name.trim_start_matches("https://").trim_end_matches(":443").trim_end_matches(".cluster.local");
    (host != "in-cluster" && host != "kubernetes.default.svc").then(|| name.into())
}

fn has_option(spec: &Value, option: &str) -> bool {
    spec["syncPolicy"]["syncOptions"].texts().any(|given| given == option)
}

fn sources_of(spec: &Value) -> &[Value] {
    if !spec["sources"].items().is_empty() {
        return spec["sources"].items();
    }
    spec.get("source").or(spec["sourceHydrator"].get("drySource")).map_or(&[], std::slice::from_ref)
}

/// Renders each source of an Application. One that cannot be followed does not keep the others from being counted.
pub(crate) fn render(
    context: Context,
    manifest: &Value,
    application: &Application,
    rendering: &mut Rendering,
) -> Result<()> {
    let spec = &manifest["spec"];
    let sources = sources_of(spec);
    if sources.is_empty() {
        return Err(Obstacle::LeftOut("it has no source, so it is only a patch".into()));
    }
    let metadata = &spec["syncPolicy"]["managedNamespaceMetadata"];
    if metadata.is_object() && has_option(spec, "CreateNamespace=true") {
        let metadata = json!({"name": application.namespace, "labels": metadata["labels"], "annotations": metadata["annotations"]});
        let text =
            format!("# Source: {}\napiVersion: v1\nkind: Namespace\nmetadata: {metadata}\n", application.declared_in());
        rendering.inputs.push(rendered(&application.title, text));
    }
    let name = manifest["metadata"]["name"].printed();
    let job = source::Job { context, application, name: &name, sources };
    let mut outcome = Ok(());
    for source in sources {
        let only_lends_files =
            source["ref"].is_string() && source["path"].text().is_none() && source["chart"].is_null();
        if !only_lends_files {
            outcome = outcome.and(job.render(source, rendering));
        }
    }
    outcome
}
