//! The language of the random programs.
//!
//! Handles, scopes, signals and the like live in a few numbered slots that all of a program shares.
//! An instruction that finds its slot empty does nothing.

use std::rc::Rc;
use std::time::Duration;

pub const SLOTS: usize = 3;

pub type Slot = usize;
pub type Block = Rc<[Step]>;
pub type Actions = Rc<[Action]>;

pub struct Program {
    pub has_panic_handler: bool,
    /// The state that engines need is lent throughout. Otherwise `SkipWith` is a plain skip.
    pub has_engines: bool,
    /// A skip may be endless. So after this many resumes and engine calls during skips, each further
    /// one stops all skips.
    pub skip_patience: u32,
    pub scripts: Vec<Block>,
    pub commands: Vec<Command>,
}

#[derive(Clone, Copy, Debug)]
pub enum Secs {
    F32(f32),
    F64(f64),
    Exact(Duration),
}

/// One of two types of lent state.
#[derive(Clone, Copy, Debug)]
pub enum State {
    Gold,
    Score,
}

/// What the game loop does.
#[derive(Debug)]
pub enum Command {
    Act(Action),
    Tick(Secs),
    TickWith(Secs),
    Ticks(u8, Secs),
    TickScope(Place, Secs),
    Flush,
    RunPhase(Slot),
    Lend(State, Vec<Command>),
    NewScope(Slot),
    CancelAll,
    Scale(f32),
    ResumeLimit(u32),
    Budget(Duration),
    SkipStep(Secs),
    ShrinkToFit,
    Inspect,
}

/// What the game loop, a coroutine or a destructor does without waiting.
#[derive(Debug)]
pub enum Action {
    Observe,
    Spawn(Spawn),
    Cancel(Slot),
    TryTake(Slot),
    CloneHandle {
        from: Slot,
        to: Slot,
    },
    DropHandle(Slot),
    NewScope {
        parent: Place,
        slot: Slot,
    },
    Scope(Place, ScopeChange),
    SkipWith(Place, Engine),
    DropHold(Slot),
    SetHeldScale(Slot, f32),
    Emit(Slot),
    /// Closes the signal, and puts a new one in its slot.
    ReplaceSignal(Slot),
    SetFlag(Slot, bool),
    SetWatch(Slot, bool),
    TryAcquire(Slot),
    DropPermit(Slot),
    Wake(Slot),
    WakeFromThread(Slot),
    DropParked(Slot),
    With(State, Actions),
    Panic,
    Crowd(Crowd),
    /// Changes the scope, or else cancels the coroutine, of every nth member of the crowd.
    Disturb {
        every: usize,
        change: ScopeChange,
    },
}

#[derive(Debug)]
pub struct Engine {
    /// The engine does `actions` in this call, counted from 0.
    pub acts_in_call: u32,
    pub actions: Actions,
    pub on_drop: Actions,
}

#[derive(Clone, Copy, Debug)]
pub enum ScopeChange {
    Pause,
    Resume,
    Scale(f32),
    CancelAll,
    Drop,
    Manual(bool),
    HoldPause(Slot),
    HoldScale(Slot, f32),
    HoldSkip(Slot),
    Skip,
    FastForward(Duration),
    StopSkipping,
}

#[derive(Clone, Copy, Debug)]
pub enum Place {
    /// The scope of the running coroutine, or else the root.
    Here,
    Scope(Slot),
    /// The scope that was last made in the slot, through a spawner or a handle, which outlive it.
    Outliving(Slot),
}

#[derive(Debug)]
pub struct Spawn {
    pub script: usize,
    pub place: Place,
    pub handle: Option<Slot>,
    /// Runs when the future itself is dropped, polled or not.
    pub on_future_drop: Actions,
    pub on_output_drop: Actions,
}

/// Enough sleepers in one scope to take its queues beyond their small form.
#[derive(Clone, Copy, Debug)]
pub struct Crowd {
    pub kind: CrowdKind,
    pub size: u64,
    pub place: Place,
    /// Waits last up to two to this power of frames or nanoseconds.
    pub magnitude: u32,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum CrowdKind {
    Frames,
    Timers,
    RealTimers,
    TimedScopes,
}

/// What a coroutine does.
#[derive(Debug)]
pub enum Step {
    Act(Action),
    Wait(Wait),
    /// Moves the time source on.
    Work(Duration),
    /// Polls a wait once, and leaves it for any coroutine to adopt.
    Park(Slot, Wait),
    Adopt(Slot),
    Repeat(u8, Block),
    /// Awaits the same thing many times without a trace, to reach the limit on instant ends.
    Spin(u16, Wait),
    Race(Block, Block),
    RaceOfThree([Block; 3]),
    Timeout(Secs, Block),
    Unless(Block, Block),
    Both(Block, Block),
    Unordered(Vec<Block>),
    PollEveryFrame(Block),
    WithWaker(ForeignWaker, Block),
    WithPermit(Slot, Block),
    /// The remaining steps make values that last until their block ends.
    Guard(Actions),
    OnExit(State, Actions),
    /// Drops the guard at once, while its state is borrowed, so that it has to wait for a run.
    WaitingOnExit(State, Actions),
    DismissedOnExit,
    CancelOnDrop(Slot),
    OwnScope(Slot),
    OwnHold(Slot),
}

#[derive(Clone, Copy, Debug)]
pub enum ForeignWaker {
    Relay,
    Deaf,
    Stored(Slot),
}

#[derive(Clone, Copy, Debug)]
pub enum Wait {
    NextFrame,
    Frames(u64),
    Seconds(Secs),
    RealSeconds(Secs),
    Until(Slot),
    While(Slot),
    For(Slot),
    UntilTime(Secs),
    /// Until the time that is this far ahead.
    UntilLater(Duration),
    Timeline(Slot, Secs),
    TimelineTween(Slot, Secs),
    /// The slot picks the mode. The period counts only at the slot's first use.
    Interval(Slot, Secs),
    Tween(Secs),
    Empty(Slot),
    /// Then works for this long.
    Budget(Duration),
    Phase(Slot),
    Signal(Slot),
    ClosedSignal,
    Subscription(Slot, u8),
    /// Emits a value, and receives it.
    Echo(Slot),
    Watch(Slot),
    /// Lets go of the permit at once.
    Acquire(Slot),
    Join(Slot, JoinKind),
    /// Spawns a coroutine, cancels it, and joins it.
    JoinCancelled,
    SelfWakes(u8),
    /// Leaves its waker in the slot, and ends at its next poll.
    StoreWaker(Slot),
}

#[derive(Clone, Copy, Debug)]
pub enum JoinKind {
    Owned,
    Shared,
    Untyped,
    Guarded,
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        writeln!(f, "has_panic_handler: {}", self.has_panic_handler)?;
        writeln!(f, "has_engines: {}", self.has_engines)?;
        writeln!(f, "skip_patience: {}", self.skip_patience)?;
        for (index, script) in self.scripts.iter().enumerate() {
            writeln!(f, "script {index}: {script:?}")?;
        }
        let mut commands = self.commands.iter();
        commands.try_for_each(|command| writeln!(f, "{command:?}"))
    }
}
