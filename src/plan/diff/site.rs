//! A place in an object, with all that tells how the server merges what stands there.

use serde_json::Value;

use crate::api::layout::Layout;
use crate::api::types::kubeadm::is_flag_list;
use crate::object::json::child;
use crate::object::managed_fields::FieldOwners;

#[derive(Clone)]
pub struct Site<'a> {
    pub pointer: String,
    pub owners: FieldOwners<'a>,
    pub layout: Layout<'a>,
}

impl<'a> Site<'a> {
    pub fn root(owners: FieldOwners<'a>, layout: Layout<'a>) -> Self {
        Self { pointer: String::new(), owners, layout }
    }

    pub fn field(&self, name: &str) -> Self {
        Self {
            pointer: child(&self.pointer, name),
            owners: self.owners.field(name),
            layout: self.layout.field(name),
        }
    }

    pub fn item(&self, index: usize, item: &Value) -> Self {
        Self {
            pointer: format!("{}/{index}", self.pointer),
            owners: self.owners.item(item),
            layout: self.layout.item(),
        }
    }

    /// The last step of the pointer.
    pub fn name(&self) -> &str {
        self.pointer.rsplit('/').next().unwrap_or_default()
    }

    /// `None` for a list that is replaced whole.
    pub fn keys(&self) -> Option<Keys> {
        match self.layout.is_known() {
            true => self.layout.list_keys().map(Keys),
            false if self.owners.is_tracked => self.owners.list_keys().map(Keys),
            false => self.flag_keys(),
        }
    }

    /// What tells flags apart, also under a schema that has their list replaced whole.
    pub fn flag_keys(&self) -> Option<Keys> {
        if is_flag_list(self.name()) {
            Some(Keys(vec!["name".to_owned(), "value".to_owned()]))
        } else {
            None
        }
    }

    /// Whether the map here is replaced whole.
    pub fn is_atomic_map(&self) -> bool {
        if self.layout.is_known() {
            self.layout.is_atomic_map()
        } else {
            self.owners.is_held_whole()
        }
    }
}

/// The fields that tell a list's items apart. A set has none, and goes by whole items.
pub struct Keys(Vec<String>);

impl Keys {
    /// A key that one of the two leaves out has a default.
    pub fn pair(&self, one: &Value, other: &Value) -> bool {
        match &self.0[..] {
            [] => one == other,
            keys => keys
                .iter()
                .all(|key| one[key].is_null() || other[key].is_null() || one[key] == other[key]),
        }
    }

    pub fn position(&self, list: &[Value], item: &Value) -> Option<usize> {
        let is_exact =
            |other: &Value| !self.0.is_empty() && self.0.iter().all(|key| other[key] == item[key]);
        list.iter()
            .position(is_exact)
            .or_else(|| list.iter().position(|other| self.pair(item, other)))
    }
}
