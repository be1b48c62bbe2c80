//! A JSON client of the API server. Objects are addressed by their own `apiVersion`, `kind` and `metadata`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::{HeaderMap, Request};
use serde_json::{Value, json};

use crate::objects::{pod_spec, reference, resource_quota, unique};
use crate::{Http, Reply, wait_for, wait_until};

const JSON: &str = "application/json";
const MERGE_PATCH: &str = "application/merge-patch+json";

/// Calls block. Share one among any number of threads.
#[derive(Clone)]
pub struct Api {
    http: Http,
    credentials: HeaderMap,
    plurals: Arc<Mutex<HashMap<(String, String), String>>>,
}

impl Api {
    pub(crate) fn new(http: Http, credentials: HeaderMap) -> Self {
        Self { http, credentials, plurals: Arc::default() }
    }

    fn request(&self, method: &str, path: &str, content_type: &str, body: Bytes) -> Request<Bytes> {
        let mut request = Request::builder().method(method).uri(path).header("content-type", content_type);
        request.headers_mut().expect("a valid path").extend(self.credentials.clone());
        request.body(body).unwrap()
    }

    /// Any request with a body.
    pub fn call(&self, method: &str, path: &str, content_type: &str, body: &Value) -> Reply {
        self.http.call(self.request(method, path, content_type, body.to_string().into()))
    }

    /// A POST for load generators, which prepare the path and the body once.
    pub async fn post(&self, path: &str, body: Bytes) -> Reply {
        self.http.send(self.request("POST", path, JSON, body)).await
    }

    /// A GET that can be given up, such as a watch.
    pub async fn fetch(&self, path: &str) -> Reply {
        self.http.send(self.request("GET", path, JSON, Bytes::new())).await
    }

    /// Reads any path.
    pub fn get_path(&self, path: &str) -> Reply {
        self.http.call(self.request("GET", path, JSON, Bytes::new()))
    }

    /// Reads the stored version of an object.
    pub fn get(&self, object: &Value) -> Reply {
        self.get_path(&self.path(object))
    }

    /// The objects of a kind, in all namespaces if `namespace` is empty.
    #[track_caller]
    pub fn list(&self, api_version: &str, kind: &str, namespace: &str) -> Vec<Value> {
        let path = self.collection(&reference(api_version, kind, namespace, ""));
        let Value::Array(mut items) = self.get_path(&path).ok()["items"].take() else { return Vec::new() };
        for item in &mut items {
            (item["apiVersion"], item["kind"]) = (api_version.into(), kind.into());
        }
        items
    }

    /// Creates an object.
    pub fn create(&self, object: &Value) -> Reply {
        self.call("POST", &self.collection(object), JSON, object)
    }

    /// Asks whether an object would be created.
    pub fn dry_run(&self, object: &Value) -> Reply {
        self.call("POST", &format!("{}?dryRun=All", self.collection(object)), JSON, object)
    }

    /// Creates or updates, by server-side apply.
    pub fn apply(&self, object: &Value) -> Reply {
        let path = format!("{}?fieldManager=test&force=true", self.path(object));
        self.call("PATCH", &path, "application/apply-patch+yaml", object)
    }

    /// Updates an object as a whole.
    pub fn replace(&self, object: &Value) -> Reply {
        self.call("PUT", &self.path(object), JSON, object)
    }

    /// A JSON merge patch.
    pub fn patch(&self, object: &Value, changes: &Value) -> Reply {
        self.call("PATCH", &self.path(object), MERGE_PATCH, changes)
    }

    /// Merges `status` into the object's status.
    pub fn patch_status(&self, object: &Value, status: &Value) -> Reply {
        self.call("PATCH", &format!("{}/status", self.path(object)), MERGE_PATCH, &json!({"status": status}))
    }

    /// Deletes with no grace period, since no kubelet would end it.
    pub fn delete(&self, object: &Value) -> Reply {
        self.call("DELETE", &self.path(object), JSON, &json!({"gracePeriodSeconds": 0}))
    }

    /// Reports a pod as Running and Ready, as its kubelet would.
    pub fn mark_ready(&self, pod: &Value) -> Reply {
        self.patch_status(pod, &json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}))
    }

    /// Waits until the object exists and satisfies `check`, and gives it.
    #[track_caller]
    pub fn wait_for(&self, object: &Value, check: impl Fn(&Value) -> bool) -> Value {
        let path = self.path(object);
        crate::wait_within(crate::wait::PATIENCE, &path, || {
            let reply = self.get_path(&path);
            Some(reply.json()).filter(|found| reply.is_ok() && check(found)).ok_or(reply)
        })
    }

    /// Creates a ResourceQuota, and waits until admission enforces it. What comes sooner is neither judged nor charged.
    #[track_caller]
    pub fn create_quota(&self, quota: &Value) -> Value {
        let counted = self.count_quota(quota);
        self.wait_for_quota_admission(text(&quota["metadata"]["namespace"]));
        counted
    }

    /// Creates a ResourceQuota, and gives it as its controller first counts it.
    #[track_caller]
    pub fn count_quota(&self, quota: &Value) -> Value {
        self.create(quota).ok();
        self.wait_for(quota, |quota| quota["status"]["used"].is_object())
    }

    /// Admission has its own cache of quotas. One watch fills it, so a later quota shows that the earlier ones are in.
    #[track_caller]
    pub fn wait_for_quota_admission(&self, namespace: &str) {
        let name = unique("fence");
        let fence = self.count_quota(&resource_quota(namespace, &name, "count/podtemplates=0"));
        let mut probe = reference("v1", "PodTemplate", namespace, "probe");
        probe["template"] = json!({"spec": pod_spec("", "")});
        wait_until("admission to see the quota", || {
            self.dry_run(&probe).message().contains(&format!("exceeded quota: {name},"))
        });
        self.delete(&fence).ok();
    }

    /// Applies a CustomResourceDefinition, and waits until its kind is served.
    #[track_caller]
    pub fn define(&self, definition: &Value) {
        self.apply(definition).ok();
        let spec = &definition["spec"];
        let api_version = format!("{}/{}", text(&spec["group"]), text(&spec["versions"][0]["name"]));
        let path = self.collection(&reference(&api_version, text(&spec["names"]["kind"]), "", ""));
        wait_until(&path, || self.get_path(&path).is_ok());
    }

    /// The URL path of an object.
    pub fn path(&self, object: &Value) -> String {
        format!("{}/{}", self.collection(object), text(&object["metadata"]["name"]))
    }

    /// Where the object would be created. Waits for a kind that discovery does not show yet.
    pub fn collection(&self, object: &Value) -> String {
        let (api_version, kind) = (text(&object["apiVersion"]), text(&object["kind"]));
        let root = if api_version == "v1" { "/api/v1".into() } else { format!("/apis/{api_version}") };
        let plural = self.plural(&root, kind);
        match text(&object["metadata"]["namespace"]) {
            "" => format!("{root}/{plural}"),
            namespace => format!("{root}/namespaces/{namespace}/{plural}"),
        }
    }

    fn plural(&self, root: &str, kind: &str) -> String {
        let key = (root.to_owned(), kind.to_owned());
        if let Some(plural) = self.plurals.lock().unwrap().get(&key) {
            return plural.clone();
        }
        let plural = wait_for(&format!("{kind} in {root}"), || {
            let discovery = self.get_path(root).json();
            let names = discovery["resources"].as_array()?.iter().filter(|r| r["kind"] == kind);
            names.map(|resource| text(&resource["name"])).find(|name| !name.contains('/')).map(String::from)
        });
        self.plurals.lock().unwrap().insert(key, plural.clone());
        plural
    }
}

/// A string field, or "" when it is absent.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
