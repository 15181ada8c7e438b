//! Rebuilds a saved script, by applying its journal's triggers again with the effects switched off.

use std::sync::Arc;

use crate::runtime::manual::ManualExecutor;
use crate::save::Saveable;
use crate::save::clock::Moment;
use crate::save::format::entry::Entry;
use crate::save::format::error::Mismatch;
use crate::save::format::saved::SavedScript;
use crate::save::id::ScriptId;
use crate::save::orders::State;
use crate::save::script::registry::Listener;
use crate::save::script::{Script, catch};
use crate::values::{PanicReport, Site};

/// Fails if the game's code gives the state another version than the state was saved with.
pub(crate) fn check_version<S: Saveable>(
    id: ScriptId,
    state: &State<S>,
) -> Result<(), Mismatch<S>> {
    let (saved, present) = (state.version, state.value.version());
    if saved == present {
        return Ok(());
    }
    let difference = format!("it was saved at version {saved}, and the code is version {present}");
    Err(Mismatch::new(id, &state.value, &difference))
}

/// A script that is about to begin `state`. It has the saved id, clock, skip and unread events.
pub(crate) fn restart<S: Saveable>(
    saved: &SavedScript<S>,
    state: State<S>,
    executor: &ManualExecutor,
    site: Site,
) -> Box<Script<S>> {
    let mut script = Script::new(saved.id, state, executor, site);
    script.clock = saved.clock;
    script.unread = saved.unread.iter().cloned().collect();
    script.context.is_skipping.set(saved.is_skipping);
    script
}

/// Replays a saved script. `outer` is the saved clock of `Scripts`.
pub(crate) fn restore<S: Saveable>(
    saved: &Arc<SavedScript<S>>,
    outer: Moment,
    executor: &mut ManualExecutor,
    site: Site,
) -> Result<Box<Script<S>>, Mismatch<S>> {
    check_version(saved.id, &saved.state)?;
    let mut script = restart(saved, saved.state.clone(), executor, site);
    if !saved.journal.is_empty() {
        let outcome =
            catch(|| replay(&mut script, saved, outer, executor)).unwrap_or_else(|payload| {
                let report = PanicReport::new(&*payload, None, site, Vec::new());
                // A script that has diverged may panic because of that, so the difference is the
                // better message.
                let difference = script.context.journal.borrow_mut().take_difference();
                Err(difference.unwrap_or_else(|| format!("it panics: {}", report.message())))
            });
        outcome.map_err(|difference| {
            let difference = format!("in its frame {}, {difference}", script.journaled.frame);
            Mismatch::new(saved.id, &saved.state.value, &difference)
        })?;
    }
    script.saved = Arc::clone(saved).into();
    Ok(script)
}

/// Applies each trigger of the journal, and returns the first difference as an error. The form of
/// the journal was checked when the save was read.
fn replay<S: Saveable>(
    script: &mut Script<S>,
    saved: &SavedScript<S>,
    outer: Moment,
    executor: &mut ManualExecutor,
) -> Result<(), String> {
    let _entered = script.enter();
    let bytes = &*saved.journal;
    (script.context.journal.borrow_mut()).begin_replay(bytes, saved.heard.len());
    let (mut rest, mut wanted) = (bytes, Vec::new());
    while let Some((entry, after)) = Entry::split_from(rest) {
        (script.context.journal.borrow_mut()).seek(bytes.len() - after.len());
        match entry {
            Entry::Check => {
                script.context.registry.wake_untils();
                script.scope.flush(executor);
            }
            Entry::Wanted(number) => wanted.push(number),
            Entry::Event => {
                let is_wanted = |number, _: &dyn Listener| wanted.binary_search(&number).is_ok();
                let listeners = script.context.registry.take_listeners(is_wanted);
                let event = saved.heard.get(script.heard.len());
                let Some(event) = event.filter(|_| listeners.len() == wanted.len()) else {
                    return Err("the save has an event that the code does not listen for".into());
                };
                wanted.clear();
                script.hear(executor, listeners, event.clone());
            }
            _ => {
                let Some(present) = entry.moved(script.journaled) else {
                    return Err(format!(
                        "the save has {entry} where the code has no more calls"
                    ));
                };
                script.journaled = present;
                match script.main {
                    None => script.begin(executor, present),
                    Some(_) => script.step(executor, present),
                };
            }
        }
        let journal = &mut *script.context.journal.borrow_mut();
        journal.end_effects();
        if let Some(difference) = journal.take_difference() {
            return Err(difference);
        }
        if script.main.as_ref().is_some_and(|main| main.is_done()) {
            return Err("the code returns where the saved script went on".into());
        }
        rest = &bytes[journal.position()..];
    }
    sleep_until(script, script.clock.read(outer), executor)?;
    script.context.journal.borrow_mut().end_replay();
    Ok(())
}

/// Checks that the replayed script has nothing due between its last trigger and `present`, because
/// the saved script slept through that time.
fn sleep_until<S: Saveable>(
    script: &mut Script<S>,
    present: Moment,
    executor: &mut ManualExecutor,
) -> Result<(), String> {
    script.work = script.scope.next_work(executor);
    if script.may_have_overslept(present) {
        // The timer wheel gives only a lower bound for a far deadline. Only a step shows whether a
        // wait is really due.
        let stepped = script.step(executor, present);
        if stepped.report.resumed != 0 || stepped.has_silent_changes {
            return Err("the code begins a wait that the saved script has slept through".into());
        }
        script.work = script.scope.next_work(executor);
    }
    Ok(())
}
