//! `quotum describe`: one quota, LimitRange or namespace in full.

use std::io::{self, Write};

use anyhow::bail;
use quotum_engine::{Body, Object};
use quotum_plan::survey::RangeView;

use crate::Exit;
use crate::live::kinds::{APPLIED_QUOTAS, CLUSTER_QUOTAS, LIMIT_RANGES, NAMESPACES, QUOTAS};
use crate::live::{Keys, Reader, Scope, Target, Want};
use crate::table::Format;
use crate::views::{self, describe, say_none_found};

/// Show a quota, a cluster quota, a LimitRange or all three layers over a namespace
#[derive(clap::Args)]
pub struct Describe {
    /// quota, clusterquota, limitrange or namespace; KIND/NAME also works
    #[arg(value_parser = subject)]
    kind: (Kind, Option<String>),
    /// Only these [default: all; for namespace, the current one]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// wide shows every namespace, consumer and resource
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    target: Target,
}

#[derive(Clone, Copy)]
enum Kind {
    Quota,
    ClusterQuota,
    LimitRange,
    Namespace,
}

fn subject(text: &str) -> Result<(Kind, Option<String>), String> {
    let (kind, name) = text.split_once('/').map_or((text, None), |(kind, name)| (kind, Some(name.to_owned())));
    let kind = kind.to_lowercase();
    let kind = match kind.trim_end_matches(".quota.openshift.io").trim_end_matches('s') {
        "quota" | "resourcequota" => Kind::Quota,
        "clusterquota" | "clusterresourcequota" | "appliedclusterresourcequota" | "crq" => Kind::ClusterQuota,
        "limitrange" | "limit" => Kind::LimitRange,
        "namespace" | "n" | "project" => Kind::Namespace,
        _ => return Err("expected quota, clusterquota, limitrange or namespace".into()),
    };
    Ok((kind, name))
}

impl Describe {
    pub fn run(mut self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        self.names.extend(self.kind.1.take());
        let (reader, scope) = self.target.open()?;
        match self.kind.0 {
            Kind::Quota => self.quotas(out, reader, &scope),
            Kind::ClusterQuota => self.cluster_quotas(out, reader, &scope),
            Kind::LimitRange => self.limit_ranges(out, reader, &scope),
            Kind::Namespace => self.namespaces(out, reader, scope),
        }?;
        Ok(Exit::Clean)
    }

    fn is_chosen(&self, object: &Object) -> bool {
        (self.names.is_empty() || self.names.iter().any(|name| object.meta.name == name)) && self.target.selects(object)
    }

    fn confirm_names<'a>(
        &self,
        what: &str,
        scope: &Scope,
        found: &(impl Iterator<Item = &'a str> + Clone),
    ) -> anyhow::Result<()> {
        match self.names.iter().find(|name| !found.clone().any(|found| found == *name)) {
            Some(name) => bail!("{what} {name:?} not found{}", scope.phrase()),
            None => Ok(()),
        }
    }

    fn print<T: serde::Serialize>(
        &self,
        out: &mut dyn Write,
        (what, scope): (&str, &Scope),
        (items, reader): (&[T], &Reader),
        one: impl Fn(&mut dyn Write, &T, bool) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        views::print(out, self.output, items, &reader.snapshot.unread, |out| {
            if items.is_empty() {
                say_none_found(what, scope);
                return Ok(());
            }
            items.iter().enumerate().try_for_each(|(index, item)| {
                out.write_all(if index > 0 { b"\n\n" } else { b"" })?;
                one(out, item, self.output == Format::Wide)
            })
        })
    }

    fn quotas(&self, out: &mut dyn Write, mut reader: Reader, scope: &Scope) -> anyhow::Result<()> {
        reader.read([Want::required(QUOTAS, scope)])?;
        self.print_quotas(out, reader, (QUOTAS, scope), |quota| self.is_chosen(quota))
    }

    /// A cluster quota is in no namespace, so only a `-n` that was typed narrows the choice.
    fn cluster_quotas(&self, out: &mut dyn Write, mut reader: Reader, scope: &Scope) -> anyhow::Result<()> {
        reader.read_cluster_quotas(scope, Vec::new())?;
        let has_real_ones = reader.snapshot.coverage.has(CLUSTER_QUOTAS, None);
        if let Some(gap) = reader.snapshot.unread.iter().find(|gap| gap.what == APPLIED_QUOTAS) {
            bail!("{}", gap.cause);
        }
        let scope = if has_real_ones && self.target.namespace.is_none() { &Scope::All } else { scope };
        let in_scope = reader.quotas_over(scope);
        self.print_quotas(out, reader, ("clusterresourcequotas", scope), |quota| {
            !matches!(quota.body, Body::Quota(_)) && in_scope(quota) && self.is_chosen(quota)
        })
    }

    fn print_quotas(
        &self,
        out: &mut dyn Write,
        mut reader: Reader,
        (what, scope): (&str, &Scope),
        is_chosen: impl Fn(&Object) -> bool,
    ) -> anyhow::Result<()> {
        reader.read_counted(&is_chosen, Keys::All)?;
        let survey = reader.snapshot.survey();
        let quotas: Vec<_> =
            survey.all_quotas().filter(|q| is_chosen(q)).map(|q| survey.quota_with_consumers(q)).collect();
        self.confirm_names(what, scope, &quotas.iter().map(|quota| quota.name))?;
        self.print(out, (what, scope), (&quotas, &reader), describe::quota)
    }

    fn limit_ranges(&self, out: &mut dyn Write, mut reader: Reader, scope: &Scope) -> anyhow::Result<()> {
        reader.read([Want::required(LIMIT_RANGES, scope)])?;
        let chosen = reader.snapshot.objects.iter().filter(|object| self.is_chosen(object));
        let ranges: Vec<_> = chosen.filter_map(RangeView::of).collect();
        self.confirm_names(LIMIT_RANGES, scope, &ranges.iter().map(|range| range.name))?;
        self.print(out, (LIMIT_RANGES, scope), (&ranges, &reader), |out, range, _| describe::limit_range(out, range))
    }

    fn namespaces(&self, out: &mut dyn Write, mut reader: Reader, mut scope: Scope) -> anyhow::Result<()> {
        if !self.names.is_empty() {
            scope = Scope::of(&self.names);
        } else if self.target.selector.is_some() {
            scope = reader.select_namespaces(&self.target)?;
        }
        reader.read_policies(&scope)?;
        let in_scope = reader.quotas_over(&scope);
        reader.read_counted(|quota| matches!(quota.body, Body::Quota(_)), Keys::All)?;
        reader.read_counted(in_scope, Keys::WithoutStatus)?;
        let survey = reader.snapshot.survey();
        let layers = survey.layers(&scope.names_in(&survey));
        self.print(out, (NAMESPACES, &Scope::All), (&layers, &reader), describe::namespace)
    }
}
