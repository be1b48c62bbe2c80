//! Applies the fixes of a JSON report to the objects that it is about.

use serde_json::Value;

fn is_named_by(object: &Value, identity: &Value) -> bool {
    let namespace = &object["metadata"]["namespace"];
    object["kind"] == identity["kind"]
        && object["metadata"]["name"] == identity["name"]
        && (namespace.is_null() || *namespace == identity["namespace"])
}

/// The field at a path of keys and indices. Mappings that are missing on the way are made.
pub fn field(object: &mut Value, path: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Value {
    path.into_iter().fold(object, |parent, step| match step.as_ref().parse::<usize>() {
        Ok(index) if parent.is_array() => {
            // The index after the last adds an item.
            if let Some(items) = parent.as_array_mut().filter(|items| items.len() == index) {
                items.push(Value::Null);
            }
            &mut parent[index]
        }
        _ => &mut parent[step.as_ref()],
    })
}

/// Edits the objects as a finding's `fix` says. An edited object of `state` is applied again, before the others.
pub fn apply_fix(state: &[Value], objects: &mut Vec<Value>, fix: &Value) {
    for edit in fix["edits"].as_array().expect("a fix has edits") {
        if let Some(added) = edit.get("add") {
            objects.push(added.clone());
            continue;
        }
        let is_edited = |object: &Value| is_named_by(object, &edit["object"]);
        if !objects.iter().any(is_edited) {
            objects.insert(0, state.iter().find(|object| is_edited(object)).expect("the edited object exists").clone());
        }
        let object = objects.iter_mut().rfind(|object| is_edited(object)).expect("it was just added");
        if let Some((key, parent)) = edit["remove"].as_array().and_then(|path| path.split_last()) {
            let entries = field(object, parent.iter().filter_map(Value::as_str)).as_object_mut();
            entries.zip(key.as_str()).and_then(|(entries, key)| entries.remove(key)).expect("the removed key exists");
            continue;
        }
        let path = edit["path"].as_array().expect("an edit has a path").iter().filter_map(Value::as_str);
        *field(object, path) = edit["value"].clone();
    }
}
