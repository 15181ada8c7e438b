//! Scripts that were started under other scripts, and what they inherit.
//!
//! A script's [`Controls`] hold only what was ordered for that script. Its clock combines those
//! controls with the ancestors': it has the product of their time scales, and is paused if any of
//! these scripts is paused. So a tick never has to look at a parent, and an order for a parent
//! updates all its descendants.
//!
//! A parent's id is always lower than its child's. A walk in the order of ids therefore meets each
//! parent before its children.

use std::collections::BTreeSet;
use std::{iter, mem};

use crate::save::Saveable;
use crate::save::id::ScriptId;
use crate::save::orders::Controls;
use crate::save::scheduler::Scripts;
use crate::save::script::Script;
use crate::time::product;

/// A set of pairs of scripts, in which the partners of a first script can be looked up.
#[derive(Default)]
pub(super) struct Pairs(pub BTreeSet<(ScriptId, ScriptId)>);

impl Pairs {
    /// The second script of each pair that begins with `first`, in the order of their ids.
    pub fn partners_of(&self, first: ScriptId) -> impl Iterator<Item = ScriptId> {
        (self
            .0
            .range((first, ScriptId(0))..=(first, ScriptId(u64::MAX))))
        .map(|pair| pair.1)
    }
}

#[derive(Default)]
pub(super) struct Family {
    /// Each parent with each of its children.
    children: Pairs,
    /// Scripts whose parent a load has dropped. They stop as the next tick or flush begins.
    orphans: Vec<ScriptId>,
}

impl Family {
    pub fn add(&mut self, parent: Option<ScriptId>, child: ScriptId) {
        self.children.0.extend(parent.map(|parent| (parent, child)));
    }

    pub fn remove(&mut self, parent: Option<ScriptId>, child: ScriptId) {
        parent.inspect(|&parent| _ = self.children.0.remove(&(parent, child)));
    }

    /// The children of a script, their children and so on, in the order of their ids.
    pub fn descendants(&self, id: ScriptId) -> Vec<ScriptId> {
        let mut found: Vec<_> = self.children.partners_of(id).collect();
        let mut searched = 0;
        while let Some(&parent) = found.get(searched) {
            found.extend(self.children.partners_of(parent));
            searched += 1;
        }
        found.sort_unstable();
        found
    }

    /// A script and its descendants, in the order of their ids.
    pub fn with_descendants(&self, id: ScriptId) -> impl Iterator<Item = ScriptId> + use<> {
        iter::once(id).chain(self.descendants(id))
    }
}

impl<S: Saveable> Scripts<S> {
    /// A script and its ancestors, from the script upwards.
    pub(super) fn with_ancestors(&self, id: ScriptId) -> impl Iterator<Item = &Script<S>> {
        let get = |id| self.scripts.get(id).map(|script| &**script);
        iter::successors(get(id), move |script| get(script.controls.parent?))
    }

    /// Changes the controls of a script, and passes the change on to its descendants.
    pub(super) fn change_controls(&mut self, id: ScriptId, change: impl FnOnce(&mut Controls)) {
        let Some(script) = self.scripts.get_mut(id) else {
            return;
        };
        script.refresh_this_frame(self.present, self.clock_version);
        self.skips.bring_up_to_date(script, self.present);
        let before = script.controls;
        change(&mut script.controls);
        if script.controls != before {
            (self.family.with_descendants(id)).for_each(|id| self.inherit(id));
        }
    }

    /// Works out a script's scale, pause and skip from its own controls and from its parent.
    pub(super) fn inherit(&mut self, id: ScriptId) {
        let parent = (self.scripts.get(id)).and_then(|it| self.scripts.get(it.controls.parent?));
        let (scale, is_paused, is_in_scene) = parent.map_or((1.0, false, false), |parent| {
            (
                parent.clock.scale(),
                parent.clock.is_paused(),
                parent.is_in_scene,
            )
        });
        let Some(script) = self.scripts.get_mut(id) else {
            return;
        };
        // Read this frame's clock now, before the script's scale or pause changes.
        script.refresh_this_frame(self.present, self.clock_version);
        self.skips.bring_up_to_date(script, self.present);
        let own = script.controls;
        (script.clock).set(
            self.present,
            product(scale, own.scale),
            is_paused || own.is_paused,
        );
        self.skips.note_change(script);
        script.set_in_scene(is_in_scene || own.skip_left.is_some());
        self.skips.note_change(script);
        script.note_change();
        script.reschedule(&mut self.schedule, self.present, self.clock_version);
        self.skips.reschedule(script, self.present);
        self.schedule.visit_next_round(id);
    }

    /// After a load, finds the scripts whose parent is gone.
    pub(super) fn find_orphans(&mut self) {
        let Family { children, orphans } = &mut self.family;
        orphans.clear();
        let mut next = children.0.first();
        while let Some(&(parent, _)) = next {
            if self.scripts.get(parent).is_none() {
                orphans.extend(children.partners_of(parent));
            }
            next = children
                .0
                .range((ScriptId(parent.0 + 1), ScriptId(0))..)
                .next();
        }
    }

    /// Stops the orphans and their descendants, in the order of their ids.
    #[inline]
    pub(super) fn stop_orphans(&mut self) {
        if !self.family.orphans.is_empty() {
            let orphans = mem::take(&mut self.family.orphans).into_iter();
            let all: BTreeSet<_> = orphans
                .flat_map(|id| self.family.with_descendants(id))
                .collect();
            all.into_iter().for_each(|id| self.end_alone(id, None));
        }
    }
}
