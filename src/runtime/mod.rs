//! The machinery of the executor, all in safe code. The public API is a thin layer over it.
//! `docs/architecture.md` gives a tour.
//!
//! # Ground rules
//!
//! - **No `RefCell` is borrowed while user code runs**, because user code may call back into the
//!   executor. User code means polls, destructors, `Clone` impls, handlers, the budget's time
//!   source, and the clone, wake and drop of another crate's waker.
//! - **The order of resumes is part of the save format.** A resume is one poll of a coroutine. A
//!   save is loaded by replaying it, so a change to that order breaks existing saves.
//! - **Nothing recurses without a limit** over scopes, joins or outputs, since users can chain them
//!   to any depth.
//! - A function whose name ends in `_slow` handles the unusual cases. The function without that
//!   suffix handles the usual case, is small enough to inline, and calls the `_slow` one if it
//!   must.
//!
//! # The parts
//!
//! | Part | Subject |
//! |---|---|
//! | [`task`] | A coroutine's record, the ready queue, the running coroutine, and caught panics |
//! | [`scope`] | The tree of scopes, their clocks, and their deadlines |
//! | [`pause`] | Which scopes may run, and the work that is parked (stored) in the others |
//! | [`wait`] | A wait, which is one thing that a coroutine waits for: its states and its lists |
//! | [`limits`] | The limits that make every run end, and the frame budget |
//! | [`poller`] | What a future of the public API calls to begin a wait |
//! | [`lifecycle`] | Spawning and ending coroutines, joins, exit guards, and closing scopes |
//! | [`run`] | A run: one call of `tick`, `tick_scope`, `flush` or `run_phase` |
//! | [`skip`] | The extra frames of a scope that skips or fast-forwards |
//! | [`inspect`] | What snapshots read: waits, holds, permits and subscriptions. Also the check of invariants. |
//! | `manual` | The one interface through which saveable scripts drive the runtime |
//!
//! [`core`] holds the state of all parts side by side, in the struct `Core`. `tests.rs` tests
//! bookkeeping that the public API cannot show.
//!
//! # A worked case
//!
//! The host spawns a coroutine that awaits `wait_seconds(0.25)`, and calls `tick(0.1)` four times.
//!
//! 1. `lifecycle::spawn` adds the coroutine to the root scope, and pushes it to the `ReadyQueue`.
//! 2. In the first tick, `Runner::tick` moves the clock to 0.1 s, and `Batch::run_all` resumes the
//!    coroutine. Its future calls `Waiter::timer`, which files a deadline of about 0.35 s in the
//!    root scope.
//! 3. In the second and third ticks, `Runner::has_work` finds that the first deadline of all is
//!    still ahead. The ticks return without looking at any scope or coroutine.
//! 4. In the fourth tick the clock shows 0.4 s. `Collector::collect` takes the wait out of the
//!    scope's deadlines, and `run/turns.rs` ends the wait and resumes the coroutine.
//! 5. The coroutine returns, and `lifecycle::finish` takes it out of its scope.
//!
//! # How the parts depend on each other
//!
//! In the table under "The parts", a part mostly calls the parts that are listed above it. The
//! parts are not separable layers, though, for three reasons.
//!
//! - **The data types refer to each other in a circle.** A coroutine (`Task`) contains the memory
//!   of one wait. A wait holds its scope (`Node`). A scope lists its coroutines and waits, and
//!   holds the `Core`, whose queues hold coroutines. A waker or a dropped wait has only one
//!   pointer, and must reach its own executor from there. So the files import each other's types.
//! - **Every part takes `Core`**, as an argument or through a scope, and `Core` names the state of
//!   every part. With one struct, the loops of a run reach all state from one register.
//! - **`Node` has state and methods from several parts.** Each scope needs its own clock, pause,
//!   frame list and skip, and stores them together so that reaching one takes no look-up. Each part
//!   declares its own fields' types and has its own `impl Node`. `Tree`, `Task`, `Waiter` and
//!   `Runner` also have methods in more than one part. So a method call can cross between parts
//!   with no import to show it.
//!
//! These are the calls that go against the order:
//!
//! | From | To | Calls | Why |
//! |---|---|---|---|
//! | `task` | `wait`, `scope` | `Task::scope` and `Task::core` read `WaitData::scope` and `Node::core`. | A coroutine shares one scope pointer with the wait in its header, to save memory. |
//! | `task` | `scope` | `panics::describe` calls `Node::path_to_root` and `Node::id`. | A panic report names the coroutine's scopes. |
//! | `scope` | `pause` | The clock calls `Node::is_manual`, `Node::has_sat_out` and `Node::settings`. | A clock is worked out when it is read, so only then can it learn that a pause made it miss a frame. The scale is stored with the pause settings. |
//! | `scope` | `wait` | `deadlines/` reads and sets a wait's state, position and number. `members.rs` calls `WaitData::new` and `Target::of`. | A scope makes and stores waits, and a wait's state says which queue holds it. |
//! | `scope` | `wait` | `Node::update_pace_flag` calls `Node::has_own_frame_list`. | A scope with its own frame list is ticked apart from its parent, and so cannot file deadlines in the parent's queue. |
//! | `scope` | `pause`, `wait`, `skip` | `Tree::clear_for_shutdown` and the `shrink_to_fit` methods empty or shrink those parts' lists. | The lists are stored in the tree. |
//! | `pause` | `wait` | `blocker_of_turn` and its like ask a wait who polled it last. `park_turn` sets a wait's state. `first_that_may_run` and `take_out_stopped_frame_waits` take waits out of lists, and `deliver` calls `rejoin_queue`. | Waits are what a pause parks and gives back. |
//! | `pause` | `wait` | The permission cache and the search for parked work read frame lists. `change_scope_settings` calls `Node::watch_frame_list`. | A scope's nearest frame list (a list of waits for the next frame) is cached with its permission to run. A tick finds the scopes' frame lists in the same walk that finds their parked work. A scope that is no longer manual may give up its list. |
//! | `scope` | `skip` | A clock that is read calls `Node::follow_extra_frames`. | The clock of a skipping scope is worked out when it is read, like any other. |
//! | `pause`, `wait`, `poller`, `lifecycle`, `run` | `skip` | They report changes with `Node::recheck_skips`, `note_wait` and `Node::list_to_check`, and end skips with `end_skips_of_emptied` and `Node::end_scene`. | A skip is checked only after something in its scope has changed, and it ends at the moment when its scope is empty or closed. |
//! | `scope`, `wait` | `run` | They tell `RealTimers` of a wait for real time that is filed, removed or moved. | `next_wake` has an index of those waits, so that it need not search the paused ones. |
//! | `run` | `skip` | A frame calls `Runner::extra_frames`. `sleep.rs` calls `has_extra_frames`. | Extra frames run inside a frame and are frames themselves, so the two parts call each other. |
//!
//! Any part can also reach `wait`, `limits` or `lifecycle` indirectly, by waking a coroutine, by
//! running code as another coroutine, or by dropping a handle. `crate::raw` reports those events to
//! the `Hooks` impl in [`core`].

pub(crate) mod core;
pub(crate) mod inspect;
pub(crate) mod lifecycle;
pub(crate) mod limits;
// Only `save/` calls this module. It is compiled either way, so that what only it calls needs no `cfg`.
#[cfg_attr(not(feature = "save"), allow(dead_code, unused_imports))]
pub(crate) mod manual;
pub(crate) mod pause;
pub(crate) mod poller;
pub(crate) mod run;
pub(crate) mod scope;
pub(crate) mod skip;
pub(crate) mod task;
pub(crate) mod wait;

#[cfg(test)]
mod tests;
