//! Rebuilds a saved script, by applying its journal's triggers again with the effects switched off.

use std::rc::Rc;
use std::sync::Arc;

use crate::runtime::manual::{ManualExecutor, OpenStep};
use crate::save::Saveable;
use crate::save::clock::Moment;
use crate::save::format::entry::{Entry, entries};
use crate::save::format::error::Mismatch;
use crate::save::format::saved::SavedScript;
use crate::save::id::ScriptId;
use crate::save::orders::State;
use crate::save::script::journal::Mode;
use crate::save::script::journal::compare::Difference;
use crate::save::script::journal::lenient::Leniency;
use crate::save::script::registry::AnyListener;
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

/// A script that is about to begin `state`. It has the saved id, clock, controls and unread events.
pub(crate) fn restart<S: Saveable>(
    saved: &SavedScript<S>,
    state: State<S>,
    executor: &ManualExecutor,
    site: Site,
) -> Box<Script<S>> {
    let mut script = Script::new(saved.id, state, saved.started_at, executor, site);
    script.clock = saved.clock;
    script.unread = saved.unread.iter().cloned().collect();
    script.controls = saved.controls;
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
    script.context.registry.sweep_watchers();
    let is_long = script.context.journal.borrow().is_long();
    script.has_long_journal = is_long;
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
    script.set_began_in_format_1(saved.began_in_format_1);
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
    while let Some((entry, end)) = next_entry(script, saved) {
        script.is_late = entry == Entry::Late;
        if let Some(present) = entry.moved(script.journaled) {
            script.context.journal.borrow_mut().pass_trigger(end);
            script.journaled = present;
            match script.main {
                None => script.begin(executor, present),
                Some(_) => script.step(executor, present, |script, step| {
                    apply_before_due_waits(script, saved, step);
                }),
            };
        } else if apply_other_trigger(script, saved) {
            script.context.scope.flush(executor);
        }
        if !finish_trigger(script) {
            return false;
        }
    }
    true
}

/// The entry at the replay's position, and the position after that entry.
#[inline]
fn next_entry<'a, S: Saveable>(
    script: &Script<S>,
    saved: &'a SavedScript<S>,
) -> Option<(Entry<'a>, usize)> {
    let position = script.context.journal.borrow().position();
    let (entry, rest) = Entry::split_from(&saved.journal[position..])?;
    Some((entry, saved.journal.len() - rest.len()))
}

/// Makes the checks that follow each trigger. Returns false if the replay has diverged.
#[inline]
fn finish_trigger<S: Saveable>(script: &Script<S>) -> bool {
    let journal = &mut *script.context.journal.borrow_mut();
    journal.end_effects();
    if script.main.as_ref().is_some_and(|main| main.is_done()) {
        journal.diverge_between_calls("the code returns where the saved script went on");
    }
    journal.mode() == Mode::Replaying
}

/// Applies the triggers that came between a move of the clock and the waits that were then due.
#[inline]
fn apply_before_due_waits<S: Saveable>(
    script: &mut Script<S>,
    saved: &SavedScript<S>,
    step: &mut OpenStep,
) {
    if !script
        .context
        .journal
        .borrow()
        .is_next(Entry::BeforeDueWaits)
    {
        return;
    }
    let frame_start = script.context.journal.borrow().trigger_start();
    while finish_trigger(script) {
        let next = next_entry(script, saved);
        if next.is_none_or(|(entry, _)| entry.ends_hold_of_due_waits()) {
            let journal = &mut *script.context.journal.borrow_mut();
            journal.read_if(|entry| (entry == Entry::DueWaits).then_some(()));
            // If the due waits now differ from the save, `load_anyway` must go back to the start of
            // this frame, and not to its middle. So their calls count as part of the trigger that
            // moved the clock.
            return journal.return_to_trigger(frame_start);
        }
        if apply_other_trigger(script, saved) {
            step.run_queue();
        }
    }
}

/// Applies the next entry, which does not move the clock. Returns whether the caller must then run the
/// queued coroutines.
fn apply_other_trigger<S: Saveable>(script: &mut Script<S>, saved: &SavedScript<S>) -> bool {
    let context = Rc::clone(&script.context);
    let pass_trigger = |end| context.journal.borrow_mut().pass_trigger(end);
    let refuse_trigger = |difference| {
        let journal = &mut *context.journal.borrow_mut();
        journal.pass_trigger(journal.position());
        journal.diverge_between_calls(difference);
        false
    };
    let Some((entry, end)) = next_entry(script, saved) else {
        return false;
    };
    match entry {
        Entry::Late | Entry::BeforeDueWaits | Entry::DueWaits => {
            pass_trigger(end);
            return false;
        }
        Entry::Check => {
            pass_trigger(end);
            (context.registry).wake_all_untils(context.scope.shown().frame);
        }
        Entry::Woken(number) => {
            let Some(watcher) = context.registry.watcher(number) else {
                return refuse_trigger("the save has the end of a wait that the code is not in");
            };
            pass_trigger(end);
            script.wake(watcher);
        }
        Entry::Wanted(first) => {
            let (mut wanted, mut rest) = (vec![first], entries(&saved.journal[end..]));
            let event_end = loop {
                match rest.next() {
                    Some((_, Entry::Wanted(number))) => wanted.push(number),
                    event => break end + event.map_or(0, |(range, _)| range.end),
                }
            };
            let is_wanted = |listener: &AnyListener| wanted.binary_search(&listener.number).is_ok();
            let listeners = context.registry.take_listeners(is_wanted);
            let event = saved.heard.get(script.heard.len());
            let Some(event) = event.filter(|_| listeners.len() == wanted.len()) else {
                return refuse_trigger("the save has an event that the code does not listen for");
            };
            pass_trigger(event_end);
            script.hear(listeners, event.clone());
        }
        _ => {
            let journal = &mut *context.journal.borrow_mut();
            if !journal.tolerate_leftover_calls() {
                journal.diverge_between_calls(&format!(
                    "the save has {entry} where the code has no more calls"
                ));
            }
            return false;
        }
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
    script.work = script.context.scope.next_work(executor);
    if script.is_late || !script.may_have_overslept(present) {
        return;
    }
    // The timer wheel gives only a lower bound for a far deadline. Only a step shows whether a wait
    // is really due. The journal is switched off during that step. Otherwise the mismatch would
    // blame the script's next call, and not the wait that has ended too early.
    let journal = |script: &Script<S>, mode| script.context.journal.borrow_mut().set_mode(mode);
    journal(script, Mode::Off);
    let stepped = catch(|| script.context.scope.step(executor, present, None));
    journal(script, Mode::Replaying);
    if !stepped.is_ok_and(|it| it.report.resumed == 0 && !it.has_silent_changes) {
        (script.context.journal.borrow_mut()).diverge_between_calls(
            "the code begins a wait that the saved script has slept through",
        );
    }
    script.work = script.context.scope.next_work(executor);
}
