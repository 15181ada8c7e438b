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
use crate::save::script::journal::Mode;
use crate::save::script::journal::compare::Difference;
use crate::save::script::journal::lenient::Leniency;
use crate::save::script::registry::Listener;
use crate::save::script::{Script, catch};
use crate::values::{PanicReport, Site};

/// Why a replay has failed.
pub(super) struct Failure {
    pub difference: Difference,
    /// The script's frame at the trigger that was being replayed.
    pub frame: u64,
    /// The whole journal has matched, but the script has a wait that was due before the save.
    pub has_overslept: bool,
}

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
    Err(Mismatch::new(id, &state.value, &difference, None))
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

/// Checks the version of a saved script, and replays it. `outer` is the saved clock of `Scripts`.
pub(crate) fn restore<S: Saveable>(
    saved: &Arc<SavedScript<S>>,
    outer: Moment,
    executor: &mut ManualExecutor,
    site: Site,
) -> Result<Box<Script<S>>, Mismatch<S>> {
    check_version(saved.id, &saved.state)?;
    replay(saved, outer, executor, site).map_err(|failure| {
        let text = format!(
            "in its frame {}, {}",
            failure.frame, failure.difference.text
        );
        Mismatch::new(saved.id, &saved.state.value, &text, failure.difference.site)
    })
}

/// Replays a saved script, which is then live.
pub(super) fn replay<S: Saveable>(
    saved: &Arc<SavedScript<S>>,
    outer: Moment,
    executor: &mut ManualExecutor,
    site: Site,
) -> Result<Box<Script<S>>, Box<Failure>> {
    let mut script = script_for(saved, executor, site);
    if !saved.journal.is_empty() {
        let mut has_matched = false;
        let difference = find_difference(&mut script, site, |script| {
            has_matched = apply_triggers(script, saved, executor);
            if has_matched {
                sleep_until(script, script.clock.read(outer), executor);
            }
        });
        if let Some(difference) = difference {
            return Err(Box::new(Failure {
                difference,
                frame: script.journaled.frame,
                has_overslept: has_matched,
            }));
        }
    }
    script.context.journal.borrow_mut().end_replay();
    script.saved = Arc::clone(saved).into();
    Ok(script)
}

/// Replays a saved script leniently, and drops the script again. Returns the edits that its journal
/// needs, and the difference that no edit could get past.
pub(super) fn replay_as_trial<S: Saveable>(
    saved: &SavedScript<S>,
    prefers_removal: bool,
    executor: &mut ManualExecutor,
    site: Site,
) -> (Leniency, Option<Difference>) {
    let mut script = script_for(saved, executor, site);
    (script.context.journal.borrow_mut()).set_lenient(prefers_removal);
    let difference = find_difference(&mut script, site, |script| {
        apply_triggers(script, saved, executor);
    });
    let leniency = script.context.journal.borrow_mut().take_leniency();
    (leniency.unwrap_or_default(), difference)
}

/// A script that is ready for the first trigger of `saved`.
fn script_for<S: Saveable>(
    saved: &SavedScript<S>,
    executor: &ManualExecutor,
    site: Site,
) -> Box<Script<S>> {
    let mut script = restart(saved, saved.state.clone(), executor, site);
    script.began_in_format_1 = saved.began_in_format_1;
    (script.context.journal.borrow_mut()).begin_replay(&saved.journal, saved.heard.len());
    script
}

/// Calls `run` as the running script, and returns how the script has diverged. A panic counts too.
fn find_difference<S: Saveable>(
    script: &mut Script<S>,
    site: Site,
    run: impl FnOnce(&mut Script<S>),
) -> Option<Difference> {
    let _entered = script.enter();
    if let Err(payload) = catch(|| run(script)) {
        // If the script had diverged before it panicked, that earlier difference is kept.
        let report = PanicReport::new(&*payload, None, site, Vec::new());
        let text = format!("it panics: {}", report.message());
        script.context.journal.borrow_mut().diverge(text);
    }
    script.context.journal.borrow_mut().take_difference()
}

/// Applies each trigger of the journal. Returns false if the replay has diverged. The form of the
/// journal was checked when the save was read.
fn apply_triggers<S: Saveable>(
    script: &mut Script<S>,
    saved: &SavedScript<S>,
    executor: &mut ManualExecutor,
) -> bool {
    let bytes = &*saved.journal;
    let (mut rest, mut wanted) = (bytes, Vec::new());
    // The previous entry was `EventFirst`.
    let mut holds_due_waits = false;
    while let Some((entry, after)) = Entry::split_from(rest) {
        rest = after;
        let end = bytes.len() - after.len();
        let pass_trigger =
            |script: &Script<S>| script.context.journal.borrow_mut().pass_trigger(end);
        script.is_late = entry == Entry::Late;
        match entry {
            Entry::Wanted(number) => {
                wanted.push(number);
                continue;
            }
            Entry::EventFirst => {
                holds_due_waits = true;
                continue;
            }
            Entry::Late => pass_trigger(script),
            Entry::Check => {
                pass_trigger(script);
                script.context.registry.wake_untils();
                script.scope.flush(executor);
            }
            Entry::Event => {
                let is_wanted = |number, _: &dyn Listener| wanted.binary_search(&number).is_ok();
                let listeners = script.context.registry.take_listeners(is_wanted);
                let event = saved.heard.get(script.heard.len());
                let Some(event) = event.filter(|_| listeners.len() == wanted.len()) else {
                    let journal = &mut *script.context.journal.borrow_mut();
                    // The trigger that fails is this event, of which nothing has been read.
                    journal.pass_trigger(journal.position());
                    journal.diverge_between_calls(
                        "the save has an event that the code does not listen for",
                    );
                    return false;
                };
                wanted.clear();
                pass_trigger(script);
                script.hear(executor, listeners, event.clone());
            }
            _ => match entry.moved(script.journaled) {
                Some(present) => {
                    pass_trigger(script);
                    script.journaled = present;
                    match (&script.main, std::mem::take(&mut holds_due_waits)) {
                        (None, _) => _ = script.begin(executor, present),
                        (Some(_), false) => _ = script.step(executor, present),
                        (Some(_), true) => script.scope.set_clock(present),
                    }
                }
                None => {
                    let journal = &mut *script.context.journal.borrow_mut();
                    if !journal.tolerate_leftover_calls() {
                        journal.diverge_between_calls(&format!(
                            "the save has {entry} where the code has no more calls"
                        ));
                    }
                }
            },
        }
        let journal = &mut *script.context.journal.borrow_mut();
        journal.end_effects();
        if script.main.as_ref().is_some_and(|main| main.is_done()) {
            journal.diverge_between_calls("the code returns where the saved script went on");
        }
        if journal.mode() != Mode::Replaying {
            return false;
        }
        rest = &bytes[journal.position()..];
    }
    true
}

/// Checks that the replayed script has nothing due between its last trigger and `present`, because
/// the saved script slept through that time.
fn sleep_until<S: Saveable>(
    script: &mut Script<S>,
    present: Moment,
    executor: &mut ManualExecutor,
) {
    script.work = script.scope.next_work(executor);
    if script.is_late || !script.may_have_overslept(present) {
        return;
    }
    // The timer wheel gives only a lower bound for a far deadline. Only a step shows whether a wait
    // is really due. The journal is switched off meanwhile, so that the difference is the sleep and
    // not the next call.
    let journal = |script: &Script<S>, mode| script.context.journal.borrow_mut().set_mode(mode);
    journal(script, Mode::Off);
    let stepped = catch(|| script.step(executor, present));
    journal(script, Mode::Replaying);
    if !stepped.is_ok_and(|it| it.report.resumed == 0 && !it.has_silent_changes) {
        (script.context.journal.borrow_mut()).diverge_between_calls(
            "the code begins a wait that the saved script has slept through",
        );
    }
    script.work = script.scope.next_work(executor);
}
