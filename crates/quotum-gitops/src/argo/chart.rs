//! A source that is a Helm chart. Argo CD only renders it, so Helm stores no record of a release.

use serde_json::Value;

use super::source::Job;
use crate::fields::Fields;
use crate::manifests::rendered;
use crate::obstacle::{Obstacle, Result};
use crate::render::Rendering;
use crate::render::helm::{Location, Parameter, Values};

impl Job<'_> {
    pub fn render_chart(&self, chart: Location, settings: &Value, rendering: &mut Rendering) -> Result<()> {
        let application = self.application;
        let release = settings["releaseName"].text().unwrap_or(self.name);
        let namespace = settings["namespace"].text().unwrap_or(&application.namespace);
        let mut job = self.context.template(chart, release, namespace, application.declared_in());
        job.kubernetes = job.kubernetes.or_else(|| settings["kubeVersion"].text()?.parse().ok());
        job.api_versions.extend(settings["apiVersions"].texts().map(String::from));
        for name in settings["valueFiles"].texts() {
            match self.values_file(&job.chart, &self.with_variables(name), settings) {
                Ok(values) => job.values.extend(values),
                Err(obstacle) => return Err(self.keeping_chart(&job.chart, obstacle, rendering)),
            }
        }
        if settings["valuesObject"].is_object() {
            job.values.push(Values::inline(settings["valuesObject"].to_string()));
        } else if let Some(text) = settings["values"].text() {
            job.values.push(Values::inline(text));
        }
        for parameter in settings["parameters"].items() {
            let value = escape_commas(&self.with_variables(&parameter["value"].printed()));
            let setting = format!("{}={value}", parameter["name"].printed());
            job.parameters.push(if parameter["forceString"] == true {
                Parameter::Text(setting)
            } else {
                Parameter::Typed(setting)
            });
        }
        for parameter in settings["fileParameters"].items() {
            let Some(Values::File(file)) = self.values_file(&job.chart, &parameter["path"].printed(), &Value::Null)?
            else {
                return Err(Obstacle::LeftOut("a parameter is a file of a remote chart".into()));
            };
            rendering.files.extend(file.path.clone());
            job.parameters.push(Parameter::File(parameter["name"].printed(), file));
        }
        let text = self.context.renderer.template(&job, rendering)?;
        rendering.inputs.push(rendered(&application.title, text));
        Ok(())
    }

    /// Marks the chart as taken, so that it is not rendered with its default values in place of this application.
    fn keeping_chart(&self, chart: &Location, obstacle: Obstacle, rendering: &mut Rendering) -> Obstacle {
        if let Location::Local(_, folder) = chart {
            rendering.files.push(self.context.tree.real(&folder.join(crate::render::helm::MARKER)));
        }
        obstacle
    }

    /// `None` for a file that is missing and may be.
    fn values_file(&self, chart: &Location, name: &str, settings: &Value) -> Result<Option<Values>> {
        let may_be_missing = settings["ignoreMissingValueFiles"] == true;
        if name.contains("://") {
            return Err(Obstacle::LeftOut("a values file is an address, and not a path".into()));
        }
        let (repository, path) = match (name.strip_prefix('$').and_then(|rest| rest.split_once('/')), chart) {
            (Some((reference, path)), _) => {
                let lender = self.sources.iter().find(|source| source["ref"] == reference);
                let lender = lender.ok_or_else(|| Obstacle::Broken(format!("no source has `ref: {reference}`")))?;
                let repository =
                    self.context.repository(&lender["repoURL"].printed(), if may_be_missing { "" } else { path })?;
                (repository, repository.resolve(repository.root, path)?)
            }
            (None, Location::Local(repository, folder)) => (*repository, repository.resolve(folder, name)?),
            (None, Location::Remote(_)) if may_be_missing => return Ok(Some(Values::InChartIfThere(name.into()))),
            (None, Location::Remote(_)) => return Ok(Some(Values::InChart(name.into()))),
        };
        if may_be_missing && !repository.tree.is_file(&path) {
            return Ok(None);
        }
        Ok(Some(Values::File(repository.file(&path)?)))
    }

    /// Fills in those of Argo CD's build variables that a manifest can tell.
    fn with_variables(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (variable, value) in
            [("ARGOCD_APP_NAMESPACE", self.application.namespace.as_str()), ("ARGOCD_APP_NAME", self.name)]
        {
            text = text.replace(&format!("${{{variable}}}"), value).replace(&format!("${variable}"), value);
        }
        text
    }
}

/// For Helm a comma begins the next setting, except in a list such as `{a,b}`.
fn escape_commas(value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        return value.into();
    }
    value.replace("\\,", ",").replace(',', "\\,")
}
