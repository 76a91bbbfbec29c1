//! The image that a machine runs. Cluster API has no field for it, so each provider has its own.

use std::collections::BTreeSet;

use crate::api::view::MachineView;
use crate::live::Live;
use crate::object::{Json, Key, Kind, Object, kinds, reference};
use crate::text::secrecy::masked;

/// Below the spec of the provider's object. The first that is a string or a number counts.
const FIELDS: &str = "image image/id image/name image/url image/filter/name image/computeGallery/version \
     image/marketplace/version ami/id awsLaunchTemplate/ami/id amiVersion imageName imageId imageID \
     imageFamily customImage template template/customImage template/image/id templateID \
     parameters/image parameters/ami";

fn source(object: &Object) -> Option<Key> {
    if object.is(&kinds::MACHINE_POOL) {
        return reference::target(object, "/spec/template/spec/infrastructureRef");
    }
    MachineView(object).infrastructure().filter(|_| object.is(&kinds::MACHINE))
}

pub fn kinds_with_images(live: &Live) -> BTreeSet<Kind> {
    let users = live.of_kind(&kinds::MACHINE).chain(live.of_kind(&kinds::MACHINE_POOL));
    users.filter_map(|user| Some(source(user)?.kind)).collect()
}

pub fn of(object: &Object, live: &Live) -> Option<String> {
    let own = live.get(&source(object)?)?;
    FIELDS.split(' ').find_map(|field| {
        let pointer = format!("/spec/{field}");
        let value = masked(
            &own.kind(),
            &pointer,
            own.at(&pointer).filter(|it| it.is_string() || it.is_number())?,
        );
        Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    })
}
