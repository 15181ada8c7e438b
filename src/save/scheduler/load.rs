//! Replaces the scripts with those of a save: all of them, or on an error none.

use std::sync::Arc;

use crate::save::Saveable;
use crate::save::clock::{Alarm, Moment};
use crate::save::format::error::{LoadError, Mismatch};
use crate::save::format::saved::{Save, SavedScript};
use crate::save::id::ScriptId;
use crate::save::orders::{Order, Orders, State};
use crate::save::scheduler::Scripts;
use crate::save::scheduler::schedule::Schedule;
use crate::save::script::Script;
use crate::save::script::replay::{check_version, restart, restore};

/// Gives the state in which a script starts afresh, `None` to drop it, or an error to give up.
type Mend<'a, S> = dyn FnMut(Mismatch<S>) -> Result<Option<State<S>>, LoadError> + 'a;

/// A script of the save, once it is ready to take its place.
enum Arrival<S: Saveable> {
    Kept(ScriptId),
    New(Box<Script<S>>),
}

impl<S: Saveable> Script<S> {
    /// Whether it can stay, when the clock of `Scripts` goes back or on to `outer`.
    #[inline]
    fn is_still(&self, saved: &Arc<SavedScript<S>>, outer: Moment) -> bool {
        if !self.saved.get().is_some_and(|own| Arc::ptr_eq(own, saved)) {
            return false;
        }
        // Steps that left no trace have moved the stage's clock, which cannot go back.
        let present = self.clock.read(outer);
        !self.scope.shown().is_after(present) && !self.may_have_overslept(present)
    }
}

impl<S: Saveable> Scripts<S> {
    pub(in crate::save) fn replace_all(
        &mut self,
        save: &Save<S>,
        mend: &mut Mend<S>,
    ) -> Result<(), LoadError> {
        let contents = save.0.as_deref().map_err(LoadError::clone)?;
        let present = Moment {
            frame: contents.frame,
            now: contents.now,
            ..Moment::START
        };
        let mut arrivals = Vec::with_capacity(contents.scripts.len());
        let mut old = self.scripts.iter().peekable();
        for saved in &contents.scripts {
            while old.next_if(|script| script.id() < saved.id).is_some() {}
            if old
                .next_if(|script| script.is_still(saved, present))
                .is_some()
            {
                arrivals.push(Arrival::Kept(saved.id));
                continue;
            }
            let script = match restore(saved, present, &mut self.executor, self.site) {
                Ok(script) => Some(script),
                Err(mismatch) => {
                    mend(mismatch)?.map(|state| restart(saved, state, &self.executor, self.site))
                }
            };
            arrivals.extend(script.map(Arrival::New));
        }
        drop(old);
        self.orders = mend_orders(&contents.orders, mend)?;
        self.set_present(present);
        self.replace_scripts(arrivals);
        Ok(())
    }

    fn replace_scripts(&mut self, arrivals: Vec<Arrival<S>>) {
        let mut old = self.scripts.take_all().peekable();
        let discard = |schedule: &mut Schedule, (id, mut script): (_, Box<Script<S>>)| {
            schedule.set_alarm(id, &mut script.alarm, Alarm::NONE);
        };
        for arrival in arrivals {
            let id = match &arrival {
                Arrival::Kept(id) => *id,
                Arrival::New(script) => script.id(),
            };
            let is_kept = matches!(arrival, Arrival::Kept(_));
            // First, since an old script's alarm may be the very same as the new one's.
            while let Some(gone) = old.next_if(|old| old.0 < id || old.0 == id && !is_kept) {
                discard(&mut self.schedule, gone);
            }
            let script = match arrival {
                Arrival::Kept(_) => old.next().expect("it was found to be there").1,
                Arrival::New(mut script) => {
                    script.file(&mut self.schedule, self.present, self.clock_version);
                    (self.skipping).extend(script.context.is_skipping.get().then_some(id));
                    script
                }
            };
            self.scripts.push(id, script);
        }
        old.for_each(|gone| discard(&mut self.schedule, gone));
        self.schedule.tidy();
    }
}

/// A script that is still to start has no journal, but may be of another version.
fn mend_orders<S: Saveable>(saved: &Orders<S>, mend: &mut Mend<S>) -> Result<Orders<S>, LoadError> {
    let (mut orders, mut starting) = (Orders::new(), saved.starting.iter());
    orders.next_id = saved.next_id;
    for order in &saved.queue {
        if let Some((id, state)) = matches!(order, Order::Start)
            .then(|| starting.next())
            .flatten()
        {
            let state = check_version(*id, state).map(|()| Some(state.clone()));
            let Some(state) = state.or_else(&mut *mend)? else {
                continue;
            };
            orders.starting.push_back((*id, state));
        }
        orders.queue.push_back(order.clone());
    }
    Ok(orders)
}
