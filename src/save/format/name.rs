//! The name of a state, for messages and snapshots.

use std::any::type_name;
use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::IgnoredAny;

/// Names a state in a message. States need not be `Debug`, so the name comes from the state's
/// serialized form.
pub(crate) trait Named {
    /// Such as `Guard::Chase` for a variant, or `Guard` for anything else.
    fn name(&self) -> String;
}

impl<S: Serialize> Named for S {
    fn name(&self) -> String {
        let path = type_name::<S>().split('<').next().unwrap_or_default();
        let name = path.rsplit("::").next().unwrap_or_default();
        match variant_of(self) {
            Some(variant) => format!("{name}::{variant}"),
            None => name.into(),
        }
    }
}

/// The name of the enum variant that `value` is, if any. MessagePack writes a variant as its name,
/// or as a map from its name to its data. `to_vec` writes a struct as a list, so a struct is not
/// mistaken for a variant.
fn variant_of(value: &impl Serialize) -> Option<String> {
    let bytes = rmp_serde::to_vec(value).ok()?;
    rmp_serde::from_slice(&bytes).ok().or_else(|| {
        let map: BTreeMap<String, IgnoredAny> = rmp_serde::from_slice(&bytes).ok()?;
        (map.len() == 1).then(|| map.into_keys().next())?
    })
}
