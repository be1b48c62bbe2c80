//! The files that a Flux source stands for.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder};
use serde_json::Value;

use super::lookup::{Patience, Scope};
use crate::context::Context;
use crate::fields::Fields;
use crate::obstacle::{Obstacle, Result};
use crate::render::{Source, kustomize};
use crate::tree::{Tree, paths};

/// Where the files of an artifact lie in its own tree.
const ARTIFACT: &str = "/artifact";

/// This repository, or an artifact that is made of its files.
pub(super) struct Files<'a> {
    tree: Cow<'a, Tree>,
    root: &'a Path,
}

impl Files<'_> {
    pub fn source(&self) -> Source<'_> {
        Source { tree: &self.tree, root: self.root }
    }
}

/// What a `sourceRef` refers to. `path` is something that it should hold.
pub(super) fn files_of<'a>(context: Context<'a>, scope: Scope, reference: &Value, path: &str) -> Result<Files<'a>> {
    let (kind, name) = (reference["kind"].printed(), reference["name"].printed());
    if kind == "ExternalArtifact" {
        return artifact(context, scope.of(reference), &name);
    }
    let root = repository(context, scope.of(reference), &kind, &name, path)?;
    Ok(Files { tree: Cow::Borrowed(context.tree), root })
}

fn repository<'a>(context: Context<'a>, scope: Scope, kind: &str, name: &str, path: &str) -> Result<&'a Path> {
    let is_bootstrap = name == "flux-system";
    // Every repository has a top, so that path alone does not show that this one is meant.
    let is_top = path.trim_matches(['.', '/']).is_empty();
    let Some(source) = scope.all(kind, name).next() else {
        scope.wait_until(Patience::AssumeSources)?;
        return match context.checkout.root_with(context.tree, path) {
            Some(root) if is_bootstrap || (kind == "GitRepository" && !is_top) => Ok(root),
            None if is_bootstrap => Ok(&context.checkout.roots()[0]),
            _ => Err(Obstacle::LeftOut(format!("its source, {kind} {name}, is not in the repository"))),
        };
    };
    if kind != "GitRepository" {
        return Err(Obstacle::LeftOut(format!("its source is {kind} {name}, and not this repository")));
    }
    let url = source["spec"]["url"].printed();
    let root = context.repository(&url, path)?.root;
    if is_top && !is_bootstrap && kustomize::marker_in(context.tree, root).is_none() {
        return Ok(context.repository(&url, kustomize::MARKERS[0])?.root);
    }
    Ok(root)
}

/// An artifact that an ArtifactGenerator copies together from this repository.
fn artifact<'a>(context: Context<'a>, scope: Scope, name: &str) -> Result<Files<'a>> {
    let is_wanted = |artifact: &&Value| artifact["name"] == name;
    let makes_it = |generator: &Value| generator["spec"]["artifacts"].items().iter().any(|it| is_wanted(&it));
    let Some(generator) = scope.all("ArtifactGenerator", "").find(makes_it) else {
        scope.wait_until(Patience::None)?;
        return Err(Obstacle::LeftOut(format!("its source, ExternalArtifact {name}, is not made in the repository")));
    };
    let mut files = Vec::new();
    for copy in generator["spec"]["artifacts"].items().iter().filter(is_wanted).flat_map(|it| it["copy"].items()) {
        if copy["strategy"].text().is_some_and(|strategy| strategy != "Overwrite") {
            return Err(Obstacle::LeftOut("an ArtifactGenerator merges or extracts its files".into()));
        }
        let from = copy["from"].printed();
        let (alias, pattern) = from.trim_start_matches('@').split_once('/').unwrap_or((&from, ""));
        let lender =
            generator["spec"]["sources"].items().iter().find(|source| source["alias"] == alias).unwrap_or(&Value::Null);
        let start = fixed_start(pattern);
        let root = repository(context, scope.of(lender), &lender["kind"].printed(), &lender["name"].printed(), start)?;
        let source = Source { tree: context.tree, root };
        for (place, path) in copies(source, pattern, copy)? {
            files.push((place, source.file(&path)?));
        }
    }
    Ok(Files { tree: Cow::Owned(Tree::of_files(files)), root: Path::new(ARTIFACT) })
}

/// The part of a pattern before the folder with its first wildcard.
fn fixed_start(pattern: &str) -> &str {
    match pattern.find(['*', '?', '[', '{']) {
        Some(at) => pattern[..at].rsplit_once('/').map_or("", |(folder, _)| folder),
        None => pattern,
    }
}

/// Where each file goes in the artifact, and where it comes from. The rules are those of `cp -r`.
fn copies(source: Source, pattern: &str, copy: &Value) -> Result<Vec<(PathBuf, PathBuf)>> {
    let broken = |error: globset::Error| Obstacle::Broken(error.to_string());
    let to = copy["to"].printed();
    let inner = to.trim_start_matches("@artifact").trim_start_matches('/');
    let target = paths::join(Path::new(ARTIFACT), inner).filter(|target| target.starts_with(ARTIFACT));
    let target = target.ok_or_else(|| crate::render::outside(&to))?;
    let start = source.resolve(source.root, fixed_start(pattern))?;
    let name = start.file_name().unwrap_or_default();
    if source.tree.is_file(&start) {
        return Ok(vec![(if to.ends_with('/') { target.join(name) } else { target }, start)]);
    }
    let is_whole_folder = fixed_start(pattern) == pattern;
    let included = GlobBuilder::new(pattern).literal_separator(true).build().map_err(broken)?.compile_matcher();
    let excluded = copy["exclude"].texts().map(Glob::new).collect::<Result<Vec<_>, _>>().map_err(broken)?;
    let excluded: Vec<_> = excluded.iter().map(Glob::compile_matcher).collect();
    let mut copies = Vec::new();
    for path in source.tree.files_under(&start)?.iter() {
        let (Ok(whole), Ok(inner)) = (path.strip_prefix(source.root), path.strip_prefix(&start)) else { continue };
        if excluded.iter().any(|glob| glob.is_match(whole) || glob.is_match(inner)) {
            continue;
        }
        if is_whole_folder {
            copies.push((target.join(name).join(inner), path.clone()));
        } else if included.is_match(whole) {
            copies.push((target.join(inner), path.clone()));
        }
    }
    Ok(copies)
}
