//! Many pods, cheaply: copies of one that the API server stored, written straight into etcd.
//!
//! The copies keep the server's own encoding, so they cost it what real pods do to watch, list and serve. Only their
//! name and UID differ, each swapped for one of the same length.

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::bytes::Regex;
use serde_json::{Value, json};

use crate::Plane;
use crate::api::text;

/// Within etcd's default bound on the operations of a transaction.
const BATCH: usize = 100;
const DIGITS: usize = 6;

impl Plane {
    /// Stores `copies` more of a pod that exists, status and all, past admission. Its name must end in `000000`, which
    /// the copies count up from.
    pub fn copy_pod(&self, pod: &Value, copies: usize) {
        let pod = self.api().get(pod).ok();
        let [namespace, name, uid] = ["namespace", "name", "uid"].map(|field| text(&pod["metadata"][field]));
        let stem = name.strip_suffix(&"0".repeat(DIGITS)).expect("a name that ends in 000000");
        let key = |name: &str| BASE64_STANDARD.encode(format!("/registry/pods/{namespace}/{name}"));

        let etcd = self.etcd();
        let found = etcd.post("/v3/kv/range", &json!({"key": key(name)})).ok();
        let stored = BASE64_STANDARD.decode(text(&found["kvs"][0]["value"])).unwrap();
        let [old_name, old_uid] = [name, uid].map(|text| Regex::new(&regex::escape(text)).unwrap());
        let put = |number: usize| {
            let name = format!("{stem}{number:0DIGITS$}");
            let uid = format!("{number:08x}{}", &uid[8..]);
            let renamed = old_name.replace_all(&stored, name.as_bytes());
            let value = BASE64_STANDARD.encode(old_uid.replace_all(&renamed, uid.as_bytes()));
            json!({"requestPut": {"key": key(&name), "value": value}})
        };
        for first in (1..=copies).step_by(BATCH) {
            let puts: Vec<_> = (first..=copies).take(BATCH).map(put).collect();
            etcd.post("/v3/kv/txn", &json!({"success": puts})).ok();
        }
    }
}
