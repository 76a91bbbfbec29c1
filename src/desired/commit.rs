//! The commit that a repository was read at.

#[derive(Clone, Debug, PartialEq)]
pub struct Commit {
    pub id: String,
    pub subject: String,
    pub author: String,
    /// When it was committed, since 1970.
    pub seconds: i64,
}
