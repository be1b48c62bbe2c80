//! Finds the objects in a parsed piece, flattening lists as kubectl does.

use crate::Node;
use crate::error::Fault;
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
    visit: &mut impl FnMut(Object<'a>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    flatten_within(node, list.map(|list| (list.api_version.as_str(), list.kind.as_str())), visit)
}

fn flatten_within<'a>(
    node: Node<'a>,
    list: Option<(&'a str, &'a str)>,
    visit: &mut impl FnMut(Object<'a>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let refuse = |cause: &str| Err(Fault::invalid(node.start(), cause));
    if !node.is_map() {
        return refuse("expected an object with apiVersion and kind (several go in a `kind: List`, or between `---`)");
    }
    let item_type = list.map(|(api_version, kind)| (api_version, kind.strip_suffix("List").unwrap_or(kind)));
    let (api_version, kind) = match (node.text_at("apiVersion"), node.text_at("kind"), item_type) {
        (Some(api_version), Some(kind), _) => (api_version, kind),
        (None, None, Some(inherited)) if !inherited.1.is_empty() => inherited,
        (None, None, _) => return refuse("the object has no apiVersion and no kind"),
        (None, Some(_), _) => return refuse("the object has no apiVersion"),
        (Some(_), None, _) => return refuse("the object has no kind"),
    };
    // For kubectl, `items` makes a list of any kind.
    match node.get("items") {
        Some(items) if items.is_seq() || (items.is_null() && list.is_none()) => {
            items.elements().try_for_each(|item| flatten_within(item, Some((api_version, kind)), visit))
        }
        Some(items) if list.is_none() => Err(Fault::invalid(items.start(), "items: expected a list")),
        _ => visit(Object { api_version, kind, node }),
    }
}
