//! Forms the group of hurrying scenes, and runs its extra frames.
//!
//! Each extra frame is an ordinary frame of `Scripts`, with its rounds and its orders, in which only the
//! clocks of the group's scripts move. Frames in which none of those scripts has work are counted and
//! not run, unless there is an engine.

use std::collections::BTreeSet;
use std::mem;

use super::Skips;
use crate::runtime::manual::{ENGINE_WORK, MOST_WORK, extra_frame_dt};
use crate::save::Saveable;
use crate::save::clock::Moment;
use crate::save::id::ScriptId;
use crate::save::scheduler::Scripts;
use crate::save::scheduler::tick::Round;
use crate::save::script::play::Tally;
use crate::save::script::{Hurry, Script, catch};
use crate::state::borrow_state;
use crate::time::{Dt, NEVER};

/// The scenes whose clocks the extra frames move. It is empty between ticks.
#[derive(Default)]
pub(super) struct Group {
    /// How deeply these scenes are nested: 1 if they are in no other scene. It is 0 if the group is
    /// empty.
    depth: usize,
    scenes: BTreeSet<ScriptId>,
    /// The length of an extra frame in this tick.
    dt: Dt,
    /// How many extra frames this tick has had, those that were only counted included.
    frames: u64,
    /// The scripts of these scenes that will have work, as pairs of that work's extra frame and the
    /// script's id. Scripts that were filed for the very next frame are in `due_next` instead.
    due: BTreeSet<(u64, ScriptId)>,
    /// Scripts that had work for the very next frame when they were filed. A script is not removed from
    /// this list if its work goes away, because a needless visit is harmless.
    due_next: Vec<ScriptId>,
}

impl Group {
    /// Moves a script from the extra frame `old` to the extra frame `new`. Either may be `NEVER`.
    #[inline]
    fn refile(&mut self, id: ScriptId, old: u64, new: u64) {
        if old == new {
            return;
        }
        // The entries of the frames that have begun are gone already.
        if old > self.frames && old != NEVER {
            self.due.remove(&(old, id));
        }
        if new == self.frames + 1 {
            self.due_next.push(id);
        } else if new != NEVER {
            self.due.insert((new, id));
        }
    }
}

impl<W: ?Sized> Skips<W> {
    /// Moves a script's clock by the extra frames that it has not followed yet. Call it before the script
    /// runs, and before its controls change. `outer` is the clock of `Scripts`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn bring_up_to_date<S: Saveable>(&mut self, script: &mut Script<S>, outer: Moment) {
        let Some(hurry) = &mut script.hurry else {
            return;
        };
        let Group { frames, dt, .. } = self.group;
        let behind = frames - mem::replace(&mut hurry.followed, frames);
        if behind == 0 {
            return;
        }
        script.this_frame.returns = 0;
        if script.clock.is_paused() {
            // As in an ordinary frame, a script whose pause ends in this frame finds that `delta()` is 0.
            script.this_frame.present = script.this_frame.present.at_rest();
            return;
        }
        if let Some(left) = script
            .controls
            .skip_left
            .as_mut()
            .filter(|_| hurry.is_own_skip)
        {
            *left = left.saturating_sub(behind.saturating_mul(dt.0));
            self.to_check
                .extend((*left == 0).then_some(script.context.id));
        }
        script.this_frame.present = script.clock.advance(outer, behind, dt);
        script.note_change();
    }

    /// If a script is in the group, files it under the extra frame of its next work. The script must be
    /// up to date.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn reschedule<S: Saveable>(&mut self, script: &mut Script<S>, outer: Moment) {
        let Some(hurry) = script.hurry else {
            return;
        };
        let Group { frames, dt, .. } = self.group;
        let to_work = match !script.clock.is_paused() && script.needs_next_frame() {
            true => 1,
            false => script.clock.extra_frames_to(outer, &script.work, dt),
        };
        // A skip gives up after an hour of extra frames, so the script also needs a visit then.
        let left = script.controls.skip_left.filter(|_| hurry.is_own_skip);
        let to_give_up = left.map_or(NEVER, |left| left.div_ceil(dt.0).max(1));
        let due = frames.saturating_add(to_work.min(to_give_up));
        self.group.refile(script.id(), hurry.due, due);
        script.hurry = Some(Hurry { due, ..hurry });
    }

    /// [`Self::reschedule`] for a script that is known to have work in its very next frame.
    #[inline]
    pub fn list_for_next_extra_frame<S: Saveable>(&mut self, script: &mut Script<S>) {
        let (id, next) = (script.id(), self.group.frames + 1);
        if let Some(hurry) = &mut script.hurry {
            (self.group).refile(id, mem::replace(&mut hurry.due, next), next);
        }
    }

    /// Takes a script out of the group, if it is in the group.
    fn stop_hurrying<S: Saveable>(&mut self, script: &mut Script<S>, outer: Moment) {
        self.bring_up_to_date(script, outer);
        if let Some(hurry) = script.hurry.take() {
            self.group.refile(script.id(), hurry.due, NEVER);
        }
    }

    /// Forgets a script that is ending.
    #[inline]
    pub fn remove<S: Saveable>(&mut self, script: &mut Script<S>, outer: Moment) {
        self.stop_hurrying(script, outer);
        if script.controls.skip_left.is_some() {
            self.remove_scene(script.id());
        }
    }
}

impl<S: Saveable> Scripts<S> {
    /// Gives the hurrying scenes their extra frames, after the tick's own frame.
    #[cold]
    pub(in crate::save) fn run_extra_frames(&mut self, tally: &mut Tally) {
        self.skips.group.dt = extra_frame_dt((self.present.delta, self.present.seconds));
        self.playback.is_in_extra_frames = true;
        let work_before = tally.work;
        while self.form_group(tally) && tally.work - work_before < MOST_WORK {
            self.run_extra_frame(tally);
        }
        self.playback.is_in_extra_frames = false;
        self.dissolve_group();
        self.skips.group.frames = 0;
    }

    /// Runs the group's next frame that may have work.
    ///
    /// The timer wheel gives only a lower bound for a far deadline, so that frame may be empty. The bound
    /// can differ after a load. So an empty frame must change nothing, and counts as no work.
    fn run_extra_frame(&mut self, tally: &mut Tally) {
        let has_engine = self.skips.engine.is_some();
        if has_engine && !self.call_engine(tally) {
            return;
        }
        // The last frame may have reached its limit of rounds, and left orders or ended joins. They
        // belong to the very next frame, so no frame may be jumped over.
        let has_leftovers = self.needs_round(tally);
        if has_leftovers {
            tally.work += 1;
            self.apply_orders(tally);
            self.form_group(tally);
        }
        let group = &mut self.skips.group;
        let may_jump = !has_engine && !has_leftovers && group.due_next.is_empty();
        let first_due = group.due.first().filter(|_| may_jump);
        group.frames = first_due.map_or(group.frames + 1, |first| first.0);
        (group.due_next.drain(..)).for_each(|id| self.schedule.visit_next_round(id));
        while let Some(&(_, id)) = group.due.first().filter(|first| first.0 <= group.frames) {
            group.due.pop_first();
            self.schedule.visit_next_round(id);
        }
        self.run_round(Round::OfExtraFrame, tally);
        self.run_later_rounds(tally);
    }

    /// Calls the engine. If it panics, the group's skips end, and this returns false.
    fn call_engine(&mut self, tally: &mut Tally) -> bool {
        let (Some((engine, site)), dt) = (&mut self.skips.engine, self.skips.group.dt.1) else {
            return true;
        };
        tally.work += ENGINE_WORK;
        let (site, result) = (*site, catch(|| borrow_state(|world| engine(world, dt))));
        let Err(payload) = result else {
            return true;
        };
        self.note_failure_at(site, payload);
        (self.skips.group.scenes.clone().into_iter()).for_each(|id| self.end_skip(id));
        false
    }

    /// Checks the scenes that have changed, and makes the group out of the deepest of the hurrying
    /// scenes. Returns whether any scene hurries.
    fn form_group(&mut self, tally: &mut Tally) -> bool {
        let mut checked = Vec::new();
        loop {
            self.pass_on_changes();
            let Some(id) = self.skips.to_check.pop_first() else {
                break;
            };
            self.check_scene(id, tally);
            checked.push(id);
        }
        let depth = self.skips.hurrying.last().map_or(0, |deepest| deepest.0);
        if depth != self.skips.group.depth {
            self.dissolve_group();
            self.skips.group.depth = depth;
            checked.extend(
                self.skips
                    .hurrying
                    .range((depth, ScriptId(0))..)
                    .map(|it| it.1),
            );
        }
        for id in checked {
            if self.skips.hurrying.contains(&(depth, id)) && self.skips.group.scenes.insert(id) {
                for member in self.family.with_descendants(id) {
                    self.begin_hurrying(member, member == id);
                }
            }
        }
        depth != 0
    }

    /// Finds out whether the scene of script `id` hurries, and ends its skip if that has used up
    /// its hour of extra frames. The scene leaves the group unless it still belongs there.
    fn check_scene(&mut self, id: ScriptId, tally: &mut Tally) {
        let mut hurries = self.hurries(id);
        if hurries && (self.scripts.get(id)).is_some_and(|it| it.controls.skip_left == Some(0)) {
            self.end_skip(id);
            self.change_controls(id, |controls| controls.skip_gave_up = true);
            tally.report.skips_given_up += 1;
            hurries = false;
        }
        let depth = hurries.then(|| self.scenes_around(id).count());
        if let Some(scene) = self
            .skips
            .scenes
            .get_mut(&id)
            .filter(|it| it.depth != depth)
        {
            let old = mem::replace(&mut scene.depth, depth);
            old.inspect(|&old| _ = self.skips.hurrying.remove(&(old, id)));
            self.skips.hurrying.extend(depth.map(|depth| (depth, id)));
        }
        if depth != Some(self.skips.group.depth) && self.skips.group.scenes.remove(&id) {
            self.leave_group(id);
        }
    }

    fn begin_hurrying(&mut self, id: ScriptId, is_own_skip: bool) {
        if let Some(script) = self.scripts.get_mut(id) {
            script.refresh_this_frame(self.present, self.clock_version);
            script.hurry = Some(Hurry {
                followed: self.skips.group.frames,
                due: NEVER,
                is_own_skip,
            });
            self.skips.reschedule(script, self.present);
        }
    }

    /// Puts a script that has just been started under `parent` into the group, if the parent is there.
    pub(in crate::save) fn hurry_along_with(&mut self, parent: ScriptId, child: ScriptId) {
        if (self.scripts.get(parent)).is_some_and(|parent| parent.hurry.is_some()) {
            self.begin_hurrying(child, false);
        }
    }

    /// Gives the scripts of one scene their final clocks, and the alarms that go with those clocks.
    fn leave_group(&mut self, scene: ScriptId) {
        for id in self.family.with_descendants(scene) {
            if let Some(script) = self.scripts.get_mut(id) {
                self.skips.stop_hurrying(script, self.present);
                script.reschedule(&mut self.schedule, self.present, self.clock_version);
            }
        }
    }

    fn dissolve_group(&mut self) {
        self.skips.group.depth = 0;
        (mem::take(&mut self.skips.group.scenes).into_iter()).for_each(|id| self.leave_group(id));
        self.skips.group.due_next.clear();
    }
}
