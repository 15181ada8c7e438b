//! Replaces the running scripts with the scripts of a save. After an error, nothing has been
//! replaced.

use std::sync::Arc;

use crate::save::Saveable;
use crate::save::clock::{Alarm, Moment};
use crate::save::format::error::{LoadError, Mismatch};
use crate::save::format::saved::{Save, SavedScript};
use crate::save::id::ScriptId;
use crate::save::orders::{Order, Orders, Starting, State};
use crate::save::scheduler::Scripts;
use crate::save::scheduler::joins::Joins;
use crate::save::script::Script;
use crate::save::script::repair::Repair;
use crate::save::script::replay::{check_version, restart, restore};

/// What a load does with a script that today's code does not replay.
pub(super) enum OnMismatch<'a, S> {
    /// Gives up the load.
    Refuse,
    /// Asks for the state in which the script starts afresh. `None` drops the script.
    Mend(&'a mut dyn FnMut(&Mismatch<S>) -> Option<S>),
    /// Makes the script fit, and adds the mismatch to this list.
    Repair(&'a mut Vec<Mismatch<S>>),
}

/// A script of the save that is ready to be put into `Scripts`.
enum Loaded<S: Saveable> {
    /// The running script with this id has not changed since the save, and stays.
    Kept(ScriptId),
    /// The script has been replayed or restarted.
    New(Box<Script<S>>),
}

impl<S: Saveable> Script<S> {
    /// Whether this running script can stand for `saved`, once the load has set the clock of
    /// `Scripts` to `outer`.
    #[inline]
    fn is_unchanged_since(&self, saved: &Arc<SavedScript<S>>, outer: Moment) -> bool {
        if !self.saved.get().is_some_and(|own| Arc::ptr_eq(own, saved)) {
            return false;
        }
        // Since the save, the clock of the script's scope may have moved without adding anything to
        // the journal. A scope's clock cannot go back, so the script cannot be kept if that clock
        // is ahead of the loaded time.
        let present = self.clock.read(outer);
        !self.context.scope.shown().is_after(present) && !self.may_have_overslept(present)
    }
}

impl<S: Saveable> Scripts<S> {
    #[inline]
    pub(super) fn replace_all(
        &mut self,
        save: &Save<S>,
        on_mismatch: OnMismatch<S>,
    ) -> Result<(), LoadError> {
        #[cfg(all(feature = "hot", debug_assertions))]
        return self.load_on_newest_code(save, on_mismatch);
        #[cfg(not(all(feature = "hot", debug_assertions)))]
        self.replay_and_replace(save, on_mismatch)
    }

    pub(super) fn replay_and_replace(
        &mut self,
        save: &Save<S>,
        mut on_mismatch: OnMismatch<S>,
    ) -> Result<(), LoadError> {
        let contents = save.0.as_deref().map_err(LoadError::clone)?;
        let present = Moment {
            frame: contents.frame,
            now: contents.now,
            ..Moment::START
        };
        let mut loaded_scripts = Vec::with_capacity(contents.scripts.len());
        // `load_anyway` is for changed code, and a script that was kept would run the old code.
        let may_keep = !matches!(on_mismatch, OnMismatch::Repair(_));
        let mut old = self.scripts.iter().peekable();
        for saved in &contents.scripts {
            while old.next_if(|script| script.id() < saved.id).is_some() {}
            if old
                .next_if(|script| may_keep && script.is_unchanged_since(saved, present))
                .is_some()
            {
                loaded_scripts.push(Loaded::Kept(saved.id));
                continue;
            }
            let (executor, site) = (&mut self.executor, self.site);
            let script = match (restore(saved, present, executor, site), &mut on_mismatch) {
                (Ok(script), _) => Some(script),
                (Err(mismatch), OnMismatch::Refuse) => return Err(mismatch.into_error()),
                (Err(mismatch), OnMismatch::Mend(mend)) => {
                    mend(&mismatch).map(|state| restart(saved, State::new(state), executor, site))
                }
                (Err(mismatch), OnMismatch::Repair(mismatches)) => {
                    let (script, went_back) = Repair::new(executor, site).run(saved, present);
                    mismatches.push(mismatch.with_went_back(went_back));
                    Some(script)
                }
            };
            loaded_scripts.extend(script.map(Loaded::New));
        }
        drop(old);
        self.orders = load_orders(&contents.orders, &mut on_mismatch)?;
        self.set_present(present);
        self.replace_scripts(loaded_scripts);
        Ok(())
    }

    /// Puts the loaded scripts in place, and drops every other script. Both lists are in the order
    /// of ids.
    fn replace_scripts(&mut self, loaded_scripts: Vec<Loaded<S>>) {
        let mut old = self.scripts.take_all().peekable();
        let discard = |this: &mut Self, (id, mut script): (_, Box<Script<S>>)| {
            this.schedule.set_alarm(id, &mut script.alarm, Alarm::NONE);
            this.family.remove(script.controls.parent, id);
        };
        self.joins = Joins::default();
        let mut has_scenes = false;
        for loaded in loaded_scripts {
            let id = match &loaded {
                Loaded::Kept(id) => *id,
                Loaded::New(script) => script.id(),
            };
            let is_kept = matches!(loaded, Loaded::Kept(_));
            // Remove the old alarms first. An old script and its replacement may have equal alarms,
            // which are one entry in the schedule.
            while let Some(gone) = old.next_if(|old| old.0 < id || old.0 == id && !is_kept) {
                discard(self, gone);
            }
            let mut script = match loaded {
                Loaded::Kept(_) => old.next().expect("it was found to be there").1,
                Loaded::New(mut script) => {
                    script.reschedule(&mut self.schedule, self.present, self.clock_version);
                    self.family.add(script.controls.parent, id);
                    if let Some(parent) = script.controls.parent {
                        script.context.root.set(self.root_below(parent));
                    }
                    script
                }
            };
            has_scenes |= script.is_in_scene || script.controls.skip_left.is_some();
            self.joins.relist(&mut script);
            self.scripts.push(id, script);
        }
        old.for_each(|gone| discard(self, gone));
        self.schedule.tidy();
        self.find_orphans();
        self.find_ended_joins();
        if has_scenes || self.skips.has_scenes() {
            self.find_scenes();
        }
    }
}

/// Copies the saved orders. A script that has yet to start has no journal, but its version may
/// still be a mismatch.
fn load_orders<S: Saveable>(
    saved: &Orders<S>,
    on_mismatch: &mut OnMismatch<S>,
) -> Result<Orders<S>, LoadError> {
    let (mut orders, mut starting) = (Orders::new(), saved.starting.iter());
    orders.next_id = saved.next_id;
    for order in saved.queue() {
        if let Some(start @ Starting { id, state, .. }) = matches!(order, Order::Start)
            .then(|| starting.next())
            .flatten()
        {
            let state = match (check_version(*id, state), &mut *on_mismatch) {
                (Ok(()), _) => state.clone(),
                (Err(mismatch), OnMismatch::Refuse) => return Err(mismatch.into_error()),
                (Err(mismatch), OnMismatch::Mend(mend)) => match mend(&mismatch) {
                    Some(state) => State::new(state),
                    None => continue,
                },
                (Err(mismatch), OnMismatch::Repair(mismatches)) => {
                    mismatches.push(mismatch);
                    state.at_current_version()
                }
            };
            orders.starting.push_back(Starting { state, ..*start });
        }
        orders.push(order.clone());
    }
    Ok(orders)
}
