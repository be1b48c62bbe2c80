//! The rule `not-followed`. Whoever reads the input reports it.

use crate::Severity;
use crate::rules::{Check, Definition};

pub const DEFINITION: Definition = Definition {
    id: "not-followed",
    severity: Severity::Warning,
    summary: "What an application deploys could not be followed",
    page: PAGE,
    check: Check::Earlier,
};

const PAGE: &str = r#"
An Argo CD Application or ApplicationSet, a Flux Kustomization or HelmRelease, a chart or a
kustomization deploys something that quotum cannot see: it is in another repository, a plugin makes
it, or a chart repository cannot be reached. Those objects are not counted.

```diff
 # quota.yaml
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team, namespace: shop}
 spec:
   hard: {pods: "10"}
```

```diff
 apiVersion: argoproj.io/v1alpha1
 kind: Application
 metadata: {name: web, namespace: argocd}
 spec:
   destination: {name: in-cluster, namespace: shop}
   source:
     repoURL: https://git.example/shop.git
     path: app
-    plugin: {name: tanka}
```

**To mend it,** render what is missing and pass it as a further path, or check it in the repository
that it comes from. `exclude` in quotum.toml leaves a folder out without a warning.
"#;
