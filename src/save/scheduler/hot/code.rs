//! One version of the game's code, and whether another version has the same types.

use std::alloc::Layout;
use std::any::{TypeId, type_name};
use std::ptr;

use serde::de::DeserializeOwned;

use super::outline::{Outline, outline_of};
use crate::save::Saveable;
use crate::save::format::error::{LoadError, Mismatch};
use crate::save::format::saved::Save;
use crate::save::orders::State;
use crate::save::scheduler::Scripts;
use crate::save::scheduler::load::OnMismatch;
use crate::time::Dt;
use crate::values::TickReport;

/// Function pointers into one copy of the scheduler: the executable's, or one patch's.
///
/// A patch returns this to older code before any type has been compared. So its layout must not depend
/// on the game's types.
pub(in crate::save::scheduler) struct Code<S: Saveable> {
    pub tick: fn(&mut Scripts<S>, Option<Dt>, &mut S::World) -> TickReport,
    pub flush: fn(&mut Scripts<S>, &mut S::World) -> TickReport,
    pub save: fn(&Scripts<S>) -> Save<S>,
    pub load: Load<S>,
    pub new_state: fn(S) -> State<S>,
    pub(super) state: DataType,
    pub(super) event: DataType,
    pub(super) world: fn() -> TypeId,
    /// The world may be unsized, so its layout takes a value.
    pub(super) world_layout: fn(&S::World) -> Layout,
}

type Load<S> = fn(&mut Scripts<S>, &Save<S>, OnMismatch<S>) -> Result<(), LoadError>;

/// What can be learned of the state's or the event's type.
#[derive(Clone, Copy)]
pub(super) struct DataType {
    pub id: fn() -> TypeId,
    pub layout: Layout,
    pub outline: fn() -> Outline,
}

/// The code that was compiled together with this copy of `code_of`.
#[inline(never)]
pub(super) fn code_of<S: Saveable>() -> Code<S> {
    Code {
        tick: |scripts, dt, world| {
            scripts.run(world, |scripts, tally| scripts.run_frame(dt, tally))
        },
        flush: |scripts, world| scripts.run(world, Scripts::run_flush),
        save: Scripts::save,
        load: Scripts::replay_and_replace,
        new_state: State::new,
        state: DataType::of::<S>(),
        event: DataType::of::<S::Event>(),
        world: TypeId::of::<S::World>,
        world_layout: Layout::for_value,
    }
}

impl DataType {
    pub fn of<T: DeserializeOwned + 'static>() -> Self {
        Self {
            id: TypeId::of::<T>,
            layout: Layout::new::<T>(),
            outline: outline_of::<T>,
        }
    }

    /// How `new` differs from this type, if it does.
    fn change_to(&self, new: &Self) -> Option<String> {
        change_of_identity(self.id, new.id)
            .or_else(|| change_of_layout(self.layout, new.layout))
            .or_else(|| {
                ((self.outline)() != (new.outline)()).then(|| "has other variants or fields".into())
            })
    }
}

/// Describes the change if the two `TypeId`s differ. They differ if the type has been replaced, and
/// also if an edit has added, removed or renamed a field or a variant.
fn change_of_identity(old: fn() -> TypeId, new: fn() -> TypeId) -> Option<String> {
    (old() != new()).then(|| "has other variants or fields, or has been replaced".into())
}

fn change_of_layout(old: Layout, new: Layout) -> Option<String> {
    let (what, from, to) = match old.size() == new.size() {
        true => ("alignment", old.align(), new.align()),
        false => ("size", old.size(), new.size()),
    };
    (from != to).then(|| format!("has changed its {what} from {from} to {to} bytes"))
}

impl<S: Saveable> Code<S> {
    /// Whether both values point into the same patch.
    pub(super) fn is(self, other: Self) -> bool {
        ptr::fn_addr_eq(self.tick, other.tick)
    }

    /// Returns `new` if its types are this code's. Otherwise returns why scripts cannot run on it.
    /// Without a `world`, the world's layout is not compared.
    pub(super) fn compare_with(
        self,
        new: Option<Self>,
        world: Option<&S::World>,
    ) -> Result<Self, String> {
        let reason = |role: &str, name: &str, change: &str| {
            format!("the {role} type `{name}` {change}. Undo that edit, or restart the game")
        };
        let refuse = |role, name, change: Option<String>| {
            change.map_or(Ok(()), |change| Err(reason(role, name, &change)))
        };
        // An edit that changes the `TypeId` of `S` may also change the linker symbol of
        // `code_of::<S>`. That function is then not found in the patch, and `new` is `None`.
        let Some(new) = new else {
            let change = "has other variants or fields, or is new, renamed or moved";
            return Err(reason("state", type_name::<S>(), change));
        };
        refuse("state", type_name::<S>(), self.state.change_to(&new.state))?;
        let event_change = self.event.change_to(&new.event);
        refuse("event", type_name::<S::Event>(), event_change)?;
        let world_change = change_of_identity(self.world, new.world)
            .or_else(|| change_of_layout((self.world_layout)(world?), (new.world_layout)(world?)));
        refuse("world", type_name::<S::World>(), world_change)?;
        Ok(new)
    }

    pub(super) fn load_anyway(
        self,
        scripts: &mut Scripts<S>,
        save: &Save<S>,
    ) -> Result<Vec<Mismatch<S>>, LoadError> {
        let mut mismatches = Vec::new();
        (self.load)(scripts, save, OnMismatch::Repair(&mut mismatches))?;
        Ok(mismatches)
    }
}

impl<S: Saveable> Clone for Code<S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: Saveable> Copy for Code<S> {}
