//! Where a kind lives in the API, and the URLs that read it.

use std::fmt::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use quotum_engine::GroupResource;

use crate::Error;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// One collection of the API, at one version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resource {
    /// Empty for the core group.
    pub group: String,
    /// Such as `v1`.
    pub version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Such as `deployments`.
    pub plural: String,
    /// Whether its objects live in a namespace.
    pub namespaced: bool,
}

impl Resource {
    /// `api_version` is the version, after its group and a slash if it has one.
    pub fn new(api_version: &str, kind: &str, plural: &str, namespaced: bool) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self { group: group.into(), version: version.into(), kind: kind.into(), plural: plural.into(), namespaced }
    }

    /// Of a kind whose objects live in a namespace.
    pub fn namespaced(api_version: &str, kind: &str, plural: &str) -> Self {
        Self::new(api_version, kind, plural, true)
    }

    /// Of a kind whose objects do not.
    pub fn cluster_wide(api_version: &str, kind: &str, plural: &str) -> Self {
        Self::new(api_version, kind, plural, false)
    }

    /// As in a manifest: `v1`, `apps/v1`.
    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    /// Whether a user means this by a kind or a plural, in any case, with or without its group.
    pub fn answers_to(&self, typed: &str) -> bool {
        let GroupResource { plural: name, group } = GroupResource::parse(typed);
        (group.is_empty() || group == self.group)
            && [&self.plural, &self.kind].iter().any(|own| own.eq_ignore_ascii_case(name))
    }

    /// The path of the collection, or of the object `name`. A cluster-wide kind ignores `namespace`.
    pub fn path(&self, namespace: Option<&str>, name: Option<&str>) -> Result<String, Error> {
        let mut segments = if self.group.is_empty() { vec!["api"] } else { vec!["apis", &self.group] };
        segments.push(&self.version);
        if self.namespaced
            && let Some(namespace) = namespace
        {
            segments.extend(["namespaces", namespace]);
        }
        segments.push(&self.plural);
        segments.extend(name);
        let mut path = String::new();
        for segment in segments {
            // The server routes on the decoded path, so escaping these would not keep them inside one segment.
            if matches!(segment, "" | "." | "..") || segment.contains(['/', '%']) {
                return Err(Error::Name(segment.into()));
            }
            path.push('/');
            path.extend(utf8_percent_encode(segment, ESCAPED));
        }
        Ok(path)
    }
}

/// As kubectl and RBAC name it: `pods`, `deployments.apps`.
impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        GroupResource { plural: &self.plural, group: &self.group }.fmt(f)
    }
}

/// Which objects of a resource to list or watch.
#[derive(Clone, Debug)]
pub struct Query {
    /// What to list.
    pub resource: Resource,
    /// `None` is every namespace.
    pub namespace: Option<String>,
    /// A label selector.
    pub labels: Option<String>,
    /// A field selector.
    pub fields: Option<String>,
    metadata_only: bool,
}

impl Query {
    /// Every object of `resource`. Secrets and ConfigMaps only ever come as metadata.
    pub fn new(resource: Resource) -> Self {
        let metadata_only = resource.group.is_empty() && matches!(resource.plural.as_str(), "secrets" | "configmaps");
        Self { resource, namespace: None, labels: None, fields: None, metadata_only }
    }

    /// Only those of one namespace, or with `None` of all.
    pub fn in_namespace(self, namespace: Option<&str>) -> Self {
        Self { namespace: namespace.map(Into::into), ..self }
    }

    /// Only those that a label selector matches.
    pub fn with_labels(self, selector: Option<&str>) -> Self {
        Self { labels: selector.map(Into::into), ..self }
    }

    /// Only those that a field selector matches.
    pub fn with_fields(self, selector: &str) -> Self {
        Self { fields: Some(selector.into()), ..self }
    }

    /// Asks the server to leave out everything but `metadata`.
    pub fn metadata_only(self) -> Self {
        Self { metadata_only: true, ..self }
    }

    /// Whether the server is asked for nothing but `metadata`.
    pub fn is_metadata_only(&self) -> bool {
        self.metadata_only
    }

    /// The path with the selectors and `parameters`, escaped. Empty values are left out.
    pub fn url(&self, parameters: &[(&str, &str)]) -> Result<String, Error> {
        let mut url = self.resource.path(self.namespace.as_deref(), None)?;
        let selectors = [("labelSelector", &self.labels), ("fieldSelector", &self.fields)];
        let selectors = selectors.map(|(key, value)| (key, value.as_deref().unwrap_or_default()));
        for (index, (key, value)) in selectors.iter().chain(parameters).filter(|(_, v)| !v.is_empty()).enumerate() {
            let separator = if index == 0 { '?' } else { '&' };
            let _ = write!(url, "{separator}{key}={}", utf8_percent_encode(value, ESCAPED));
        }
        Ok(url)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pods() -> Resource {
        Resource::namespaced("v1", "Pod", "pods")
    }

    #[test]
    fn names_and_selectors_are_escaped() {
        let query = Query::new(pods()).in_namespace(Some("a b?")).with_labels(Some("x in (1)&watch=1"));
        assert_eq!(
            query.url(&[("limit", "5"), ("continue", "")]).unwrap(),
            "/api/v1/namespaces/a%20b%3F/pods?labelSelector=x%20in%20%281%29%26watch%3D1&limit=5"
        );
    }

    #[test]
    fn a_name_cannot_leave_its_segment() {
        for name in ["", ".", "..", "a/secrets", "a%2Fb"] {
            assert!(matches!(pods().path(Some(name), None), Err(Error::Name(_))), "{name}");
            assert!(matches!(pods().path(Some("a"), Some(name)), Err(Error::Name(_))), "{name}");
        }
    }

    #[test]
    fn a_cluster_wide_kind_has_no_namespace() {
        let classes = Resource::cluster_wide("storage.k8s.io/v1", "StorageClass", "storageclasses");
        assert_eq!(classes.path(Some("a"), Some("fast")).unwrap(), "/apis/storage.k8s.io/v1/storageclasses/fast");
    }

    #[test]
    fn secrets_come_as_metadata() {
        assert!(Query::new(Resource::namespaced("v1", "Secret", "secrets")).is_metadata_only());
        assert!(!Query::new(pods()).is_metadata_only());
    }
}
