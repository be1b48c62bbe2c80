//! Finds the objects in a parsed piece, flattening lists as kubectl does.

use crate::Node;
use crate::error::TextError;
use crate::piece::ListType;

#[derive(Clone, Copy)]
pub(crate) struct Object<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub node: Node<'a>,
}

impl Object<'_> {
    /// Where its `kind:` stands, or else where it begins.
    pub fn offset(self) -> usize {
        self.node.entry("kind").map_or(self.node, |(key, _)| key).start()
    }
}

/// Calls `visit` for `node`, or for each of its items if it has any. `list` is the list that it is an item of.
pub(crate) fn flatten<'a>(
    node: Node<'a>,
    list: Option<&'a ListType>,
    visit: &mut impl FnMut(Object<'a>) -> Result<(), TextError>,
) -> Result<(), TextError> {
    if let Some(list) = list {
        return visit(item(node, &list.api_version, &list.kind)?);
    }
    // For kubectl, `items` makes a list of any kind.
    match (node.get("items"), node.text_at("kind")) {
        (Some(items), Some(kind)) if items.is_seq() || items.is_null() => {
            let api_version = node.text_at("apiVersion").unwrap_or_default();
            for node in items.elements() {
                visit(item(node, api_version, kind)?)?;
            }
            Ok(())
        }
        (Some(items), Some(_)) => Err(TextError::invalid(items.start(), "items: expected a list")),
        _ => visit(object(node, None)?),
    }
}

fn item<'a>(node: Node<'a>, api_version: &'a str, list_kind: &'a str) -> Result<Object<'a>, TextError> {
    if node.get("items").is_some_and(Node::is_seq) {
        return Err(TextError::invalid(node.start(), "kubectl does not read a list inside a list"));
    }
    let kind = list_kind.strip_suffix("List").unwrap_or(list_kind);
    object(node, (!api_version.is_empty() && !kind.is_empty()).then_some((api_version, kind)))
}

fn object<'a>(node: Node<'a>, inherited: Option<(&'a str, &'a str)>) -> Result<Object<'a>, TextError> {
    let refuse = |cause: &str| Err(TextError::invalid(node.start(), cause));
    if !node.is_map() {
        return refuse("expected an object with apiVersion and kind (several go in a `kind: List`, or between `---`)");
    }
    match (node.text_at("apiVersion"), node.text_at("kind"), inherited) {
        (Some(api_version), Some(kind), _) | (None, None, Some((api_version, kind))) => {
            Ok(Object { api_version, kind, node })
        }
        (None, None, None) => refuse("the object has no apiVersion and no kind"),
        (None, Some(_), _) => refuse("the object has no apiVersion"),
        (Some(_), None, _) => refuse("the object has no kind"),
    }
}
