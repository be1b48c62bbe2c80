//! Label selectors as kubectl's `-l` takes them.

use std::str::FromStr;

use quotum_engine::{Expression, Object};

#[derive(Clone, Debug)]
pub struct Selector {
    pub text: String,
    terms: Vec<Expression>,
}

impl Selector {
    pub fn matches(&self, object: &Object) -> bool {
        self.terms.iter().all(|term| term.matches(&object.meta.labels))
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut in_brackets = false;
        let terms = text.split(|c| {
            in_brackets = c == '(' || (in_brackets && c != ')');
            c == ',' && !in_brackets
        });
        let read = |part: &str| {
            term(part.trim())
                .ok_or_else(|| format!("{part:?} is none of key=value, key!=value, key in (a,b), key, !key"))
        };
        let terms = if text.trim().is_empty() { Vec::new() } else { terms.map(read).collect::<Result<_, _>>()? };
        Ok(Selector { text: text.into(), terms })
    }
}

fn term(text: &str) -> Option<Expression> {
    const SIGNS: [(&str, &str); 5] = [("!=", "NotIn"), ("==", "In"), ("=", "In"), (">", "Gt"), ("<", "Lt")];
    let (key, operator, values) = if let Some((head, list)) = text.split_once('(') {
        let (key, word) = head.trim_end().rsplit_once(' ')?;
        let (_, operator) = [("in", "In"), ("notin", "NotIn")].into_iter().find(|(known, _)| *known == word)?;
        (key, operator, list.strip_suffix(')')?.split(',').map(str::trim).collect())
    } else if let Some(((key, value), operator)) =
        SIGNS.iter().find_map(|(sign, op)| Some((text.split_once(sign)?, *op)))
    {
        (key, operator, vec![value.trim()])
    } else {
        text.strip_prefix('!').map_or((text, "Exists", Vec::new()), |key| (key, "DoesNotExist", Vec::new()))
    };
    let key = key.trim();
    let is_plain = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    (!key.is_empty() && is_plain(key) && values.iter().all(|value| is_plain(value))).then(|| Expression {
        key: key.into(),
        operator: operator.into(),
        values: values.into_iter().map(Into::into).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selects_as_kubectl_does() {
        let namespace = serde_json::json!({"metadata": {"name": "a", "labels": {"team": "shop", "tier": "2"}}});
        let namespace = Object::read("v1", "Namespace", &namespace).unwrap();
        let selects = |text: &str| text.parse::<Selector>().unwrap().matches(&namespace);
        for text in ["", "team", "!x", "team=shop", "team == shop", "x!=1", "team in (a, shop),tier>1", "x notin(a)"] {
            assert!(selects(text), "{text}");
        }
        for text in ["x", "!team", "team=", "team!=shop", "team in (a,b)", "team=shop,tier<2"] {
            assert!(!selects(text), "{text}");
        }
        for text in ["=a", "a=b,", "a in (b", "a within (b)", "a b", "a=b=c"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
