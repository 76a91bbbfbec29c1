//! What only a server can tell of a repository's objects: which have no namespace, and which of
//! their nulls are values.

use std::borrow::Cow;

use super::{Desired, Manifest};
use crate::live::Live;
use crate::object::{Json, Key};

impl Desired {
    /// A copy only if this server reads anything differently.
    pub fn as_served(&self, server: &Live) -> Cow<'_, Self> {
        let mut desired = Cow::Borrowed(self);

        let is_stray = |key: &&Key| server.catalog.scoped((*key).clone()) != **key;
        for key in self.manifests.keys().filter(is_stray) {
            desired.to_mut().take_out_of_namespace(key);
        }
        if self.errors.iter().flat_map(|error| &error.object).any(|key| is_stray(&key)) {
            for error in &mut desired.to_mut().errors {
                error.object = error.object.take().map(|key| server.catalog.scoped(key));
            }
        }

        let lacks_a_null = |manifest: &Manifest| {
            manifest.nulls.iter().any(|at| server.layout(&manifest.object).is_free_form(at))
        };
        if desired.manifests.values().any(lacks_a_null) {
            for manifest in desired.to_mut().manifests.values_mut() {
                let layout = server.layout(&manifest.object);
                manifest.restore_nulls(|pointer| layout.is_free_form(pointer));
            }
        }
        desired
    }

    fn take_out_of_namespace(&mut self, key: &Key) {
        let Some(mut manifest) = self.manifests.remove(key) else { return };
        manifest.object.cut("/metadata/namespace");
        self.insert(manifest);
    }
}
