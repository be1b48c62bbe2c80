use super::Review;
use crate::leader::Term;
pub async fn warnings(_: &Term, _: &Review<'_>) -> Vec<String> {
    Vec::new()
}
