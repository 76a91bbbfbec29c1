//! Keeps out of memory the large Secrets that have nothing to do with the fleet.
//!
//! Such a Secret is left out of the cache, and fetched once something names it. It is never held
//! without its data, which would read as an empty Secret. Helm's records are the exception, since
//! only their labels are read.

use crate::object::{Json, Object, kinds, names};

const MOST_BYTES: usize = 32 << 10;
/// Each may have a MiB, and a page is read whole.
pub const PAGE: u32 = 20;
const MARK: &str = "/isOmitted";

pub fn lighten(mut object: Object) -> Object {
    let is_the_fleets =
        || object.label(names::CLUSTER_NAME).is_some() || object.annotation(names::OWNER).is_some();
    if !object.is(&kinds::SECRET) || is_the_fleets() {
        return object;
    }

    let bytes: usize = object.entries("/data").filter_map(|(_, it)| Some(it.as_str()?.len())).sum();
    if object.text("/type") == Some("helm.sh/release.v1") {
        object.cut("/data");
        object.cut("/metadata/managedFields");
    } else if bytes > MOST_BYTES {
        // kubectl's annotation repeats the data.
        object.cut("/metadata/annotations");
        object.cut("/data");
        object.put(MARK, true);
    }
    object
}

/// Whether [`lighten`] has left only its name and version.
pub fn is_omitted(object: &Object) -> bool {
    object.is(&kinds::SECRET) && object.flag(MARK)
}
