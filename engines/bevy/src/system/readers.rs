//! Finds out whether a system remembers which messages it has read.
//!
//! Bevy offers no way to ask. So this reads the names of the parameters from the system's type, and
//! for a `SystemParam` struct, whose fields have no names there, it also looks at the system's access.

use std::alloc::Layout;
use std::any::type_name;

use bevy_app::AppExit;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemAccess;

/// Whether the system has a cursor into messages. `access` is what its `initialize` gave.
pub(super) fn reads_messages<S: System>(world: &World, access: &SystemAccess) -> bool {
    let readers = ["MessageReader", "MessageMutator", "MessageCursor"];
    let names_reader = |reader| type_name::<S>().contains(&format!("{reader}<"));
    readers.into_iter().any(names_reader)
        || has_foreign_parameter(type_name::<S>()) && may_access_messages(world, access)
}

/// Whether the system has a cursor into the removals of a component.
pub(super) fn reads_removals<S: System>() -> bool {
    type_name::<S>().contains("RemovedComponents<")
}

/// Whether the system accesses something that has the layout which all `Messages<M>` have.
fn may_access_messages(world: &World, access: &SystemAccess) -> bool {
    let has_layout = |id| {
        let info = world.components().get_info(id);
        info.is_some_and(|info| info.layout() == Layout::new::<Messages<AppExit>>())
    };
    let access = access.to_filtered_access_set();
    let read = access.combined_access().reads().as_finite_set();
    read.is_some_and(|read| read.iter().any(has_layout))
}

/// Whether a system with this type name has a parameter that is not one of `bevy_ecs`'s own.
///
/// The name contains `fn(A, B<C>) -> D`. `A` and `B` are parameters. `C` is one only if `B` wraps
/// parameters, as `Option` does and `Query` does not.
fn has_foreign_parameter(system: &str) -> bool {
    const WRAPPERS: [&str; 5] = ["Option", "Result", "ParamSet", "If", "SystemState"];
    let parameters = system.split_once("fn(").map_or("", |(_, rest)| rest);
    // For each open bracket: whether the types directly inside it are parameters.
    let mut brackets = vec![true];
    for piece in parameters.split_inclusive(['<', '>', '(', ')', ',']) {
        let Some(&is_parameter) = brackets.last() else {
            break;
        };
        let path = piece.trim_matches(['<', '>', '(', ')', ',', ' ']);
        let is_known = path.contains("bevy_ecs::") || path.starts_with("core::");
        if is_parameter && path.contains("::") && !is_known {
            return true;
        }
        let name = path.rsplit("::").next().unwrap_or(path);
        match piece.chars().last() {
            Some('(') => brackets.push(is_parameter),
            Some('<') => brackets.push(is_parameter && WRAPPERS.contains(&name)),
            Some(')' | '>') => _ = brackets.pop(),
            _ => {}
        }
    }
    false
}
