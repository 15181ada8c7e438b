//! Turns bytes into programs. Any bytes are valid, and zeros give the simplest choices.

use crate::program::*;
use std::time::Duration;

pub const MAX_SCRIPTS: usize = 4;
const MAX_NESTING: u32 = 2;
const YEAR: f64 = 365.0 * 86_400.0;

/// Chooses an arm by weight. The first is never muted.
macro_rules! choose {
    ($dice:ident, $($weight:expr => $value:expr,)*) => {{
        let weights = [$($weight),*];
        let mut arm = $dice.weighted(&weights) + 1;
        $(if { arm -= 1; arm == 0 } { $value } else)* { unreachable!() }
    }};
}

/// What one program has more and less of.
#[derive(Clone, Copy, Debug, Default)]
pub struct Taste {
    /// The program goes without the arms whose bits are set, so that the rest meet more often.
    pub muted: u64,
    /// Skips begin often enough for several to be on at once.
    pub favors_skips: bool,
}

pub struct Dice<'a> {
    bytes: &'a [u8],
    taste: Taste,
    nesting: u32,
}

/// A program from one stream of bytes, as a fuzzer supplies it.
pub fn from_bytes(bytes: &[u8]) -> Program {
    let mut dice = Dice::new(bytes, Taste::default());
    let has_panic_handler = dice.flip();
    let (has_engines, skip_patience) = (dice.flip(), dice.skip_patience());
    let scripts = dice.list(MAX_SCRIPTS, |dice| dice.list(8, Dice::step).into());
    let mut commands = Vec::new();
    while !dice.bytes.is_empty() && commands.len() < 100 {
        commands.push(dice.command());
    }
    Program {
        has_panic_handler,
        has_engines,
        skip_patience,
        scripts,
        commands,
    }
}

impl<'a> Dice<'a> {
    pub fn new(bytes: &'a [u8], taste: Taste) -> Self {
        Dice {
            bytes,
            taste,
            nesting: 0,
        }
    }

    fn byte(&mut self) -> u8 {
        let (&byte, rest) = self.bytes.split_first().unwrap_or((&0, &[]));
        self.bytes = rest;
        byte
    }

    fn below(&mut self, bound: usize) -> usize {
        usize::from(self.byte()) * bound / 256
    }

    fn flip(&mut self) -> bool {
        self.below(2) == 1
    }

    fn slot(&mut self) -> Slot {
        self.below(SLOTS * 2).saturating_sub(1) / 2
    }

    fn one_of<T: Copy>(&mut self, values: &[T]) -> T {
        values[self.below(values.len())]
    }

    fn weighted(&mut self, weights: &[usize]) -> usize {
        let muted = self.taste.muted.rotate_right(weights.len() as u32 * 11) & !1;
        let weight = |arm: usize| weights[arm] * usize::from(muted >> arm & 1 == 0);
        let mut roll = self.below((0..weights.len()).map(weight).sum());
        let mut arm = 0;
        while roll >= weight(arm) {
            roll -= weight(arm);
            arm += 1;
        }
        arm
    }

    fn list<T>(&mut self, longest: usize, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..=self.below(longest)).map(|_| item(self)).collect()
    }

    fn nested<T>(&mut self, longest: usize, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        if self.nesting > MAX_NESTING {
            return Vec::new();
        }
        self.nesting += 1;
        let items = self.list(longest, item);
        self.nesting -= 1;
        items
    }

    fn block(&mut self) -> Block {
        self.nested(3, Self::step).into()
    }

    fn actions(&mut self) -> Actions {
        self.nested(3, Self::action).into()
    }

    fn rare_actions(&mut self) -> Actions {
        choose! { self,
            24 => [].into(),
            2 => self.actions(),
            1 => [Action::Panic].into(),
        }
    }

    /// Now and then enough for an engine to use up the work of a tick.
    pub fn skip_patience(&mut self) -> u32 {
        choose! { self,
            7 => 150,
            1 => 2500,
        }
    }

    /// The weight of an arm that only a taste for skips has.
    fn for_skips(&self, weight: usize) -> usize {
        weight * usize::from(self.taste.favors_skips)
    }

    fn hurry(&mut self) -> Action {
        let place = self.target();
        choose! { self,
            3 => Action::Scope(place, ScopeChange::Skip),
            2 => self.skip_with(place),
            2 => Action::Scope(place, ScopeChange::FastForward(self.duration())),
        }
    }

    fn skip_with(&mut self, place: Place) -> Action {
        let engine = Engine {
            acts_in_call: self.one_of(&[0, 0, 1, 2, 7]),
            actions: self.actions(),
            on_drop: self.rare_actions(),
        };
        Action::SkipWith(place, engine)
    }

    fn state(&mut self) -> State {
        self.one_of(&[State::Gold, State::Gold, State::Gold, State::Score])
    }

    fn scale(&mut self) -> f32 {
        self.one_of(&[
            1.0,
            0.0,
            0.5,
            2.0,
            0.5,
            2.0,
            0.1,
            1.0 / 3.0,
            3.7,
            1000.0,
            1e-6,
            1e9,
        ])
    }

    fn held_scale(&mut self) -> f32 {
        self.one_of(&[0.5, 2.0, 0.0, 0.1, 3.0, 1.0])
    }

    fn duration(&mut self) -> Duration {
        let nanos = [
            16_666_667,
            50_000_000,
            10_000_000,
            0,
            1,
            70_000_001,
            3_000_000_000,
        ];
        Duration::from_nanos(self.one_of(&nanos))
    }

    fn work(&mut self) -> Duration {
        Duration::from_micros(self.one_of(&[0, 500, 1000, 2000, 5000]))
    }

    /// Mostly a few round lengths, so that deadlines tie with each other and with ticks.
    fn secs(&mut self) -> Secs {
        let secs = choose! { self,
            24 => self.one_of(&[1.0, 1.0, 2.0, 3.0, 0.5, 6.0]) / 60.0,
            8 => self.one_of(&[0.01, 0.025, 0.1, 0.25, 1.0]),
            6 => f64::from(self.byte()) * 0.000_37,
            3 => 0.0,
            2 => 1.0 / self.one_of(&[24.0, 30.0, 50.0, 144.0, 500.0, 501.0]),
            2 => self.one_of(&[400.0, 600.0, 601.0, 3600.0, 86_400.0]),
            2 => self.below(4) as f64 * 1e-9,
            3 => 1.17f64.powi(self.byte().into()) * 1e-9,
            1 => self.one_of(&[1.0, 30.0, 300.0, 584.0, 600.0]) * YEAR,
            1 => self.one_of(&[-1.0, f64::INFINITY, f64::NEG_INFINITY, 1e30]),
        };
        // Long floats are made whole nanoseconds, so that no case rests on their last bit.
        let secs = if secs > 1.0 {
            (secs * 512.0).round() / 512.0
        } else {
            secs
        };
        match (self.below(3), Duration::try_from_secs_f64(secs)) {
            (0, Ok(duration)) => Secs::Exact(duration),
            (1, _) => Secs::F32(secs as f32),
            _ => Secs::F64(secs),
        }
    }

    fn dt(&mut self) -> Secs {
        choose! { self,
            60 => self.secs(),
            1 => Secs::F32(f32::NAN),
        }
    }

    fn place(&mut self) -> Place {
        choose! { self,
            3 => Place::Here,
            4 + self.for_skips(8) => Place::Scope(self.slot()),
            1 => Place::Outliving(self.slot()),
        }
    }

    /// Seldom the root, since stopping that leaves little to see.
    fn target(&mut self) -> Place {
        choose! { self,
            12 => Place::Scope(self.slot()),
            2 => Place::Outliving(self.slot()),
            1 => Place::Here,
        }
    }

    fn scope_change(&mut self) -> ScopeChange {
        choose! { self,
            12 => ScopeChange::Resume,
            10 => ScopeChange::Pause,
            6 => ScopeChange::Scale(self.scale()),
            2 => ScopeChange::CancelAll,
            2 => ScopeChange::Drop,
            3 => ScopeChange::Manual(self.below(3) > 0),
            2 => ScopeChange::HoldPause(self.slot()),
            3 => ScopeChange::HoldScale(self.slot(), self.held_scale()),
            1 => ScopeChange::HoldSkip(self.slot()),
            5 => ScopeChange::Skip,
            4 => ScopeChange::FastForward(self.duration()),
            1 => ScopeChange::StopSkipping,
        }
    }

    pub fn spawn(&mut self) -> Action {
        Action::Spawn(Spawn {
            script: self.below(MAX_SCRIPTS),
            place: self.place(),
            handle: (self.below(4) > 0).then(|| self.slot()),
            on_future_drop: self.rare_actions(),
            on_output_drop: self.rare_actions(),
        })
    }

    fn crowd(&mut self) -> Crowd {
        use CrowdKind::*;
        let kind = self.one_of(&[Frames, Timers, Timers, RealTimers, TimedScopes]);
        Crowd {
            kind,
            size: 125 + self.below(100) as u64,
            place: self.place(),
            magnitude: match kind {
                Frames => self.one_of(&[2, 4, 7, 9]),
                _ => self.one_of(&[26, 28, 28, 30, 33, 45, 62]),
            },
            seed: self.byte().into(),
        }
    }

    fn action(&mut self) -> Action {
        choose! { self,
            4 => Action::Observe,
            14 => self.spawn(),
            6 => Action::Cancel(self.slot()),
            2 => Action::TryTake(self.slot()),
            1 => Action::CloneHandle { from: self.slot(), to: self.slot() },
            1 => Action::DropHandle(self.slot()),
            3 => Action::NewScope { parent: self.place(), slot: self.slot() },
            28 => Action::Scope(self.target(), self.scope_change()),
            3 + self.for_skips(20) => self.hurry(),
            3 => Action::DropHold(self.slot()),
            1 => Action::SetHeldScale(self.slot(), self.held_scale()),
            3 => Action::SetWatch(self.slot(), self.below(4) > 0),
            2 => Action::TryAcquire(self.slot()),
            2 => Action::DropPermit(self.slot()),
            5 => Action::Emit(self.slot()),
            1 => Action::ReplaceSignal(self.slot()),
            4 => Action::SetFlag(self.slot(), self.below(4) > 0),
            4 => Action::Wake(self.slot()),
            1 => Action::WakeFromThread(self.slot()),
            1 => Action::DropParked(self.slot()),
            4 => Action::With(self.state(), self.actions()),
            2 => Action::Panic,
            2 => Action::Disturb { every: 1 + self.below(5), change: self.scope_change() },
        }
    }

    fn wait(&mut self) -> Wait {
        use JoinKind::*;
        choose! { self,
            5 => Wait::NextFrame,
            4 => Wait::Frames(self.one_of(&[0, 1, 2, 2, 3, 3, 5, 9, 70, u64::MAX])),
            10 + self.for_skips(30) => Wait::Seconds(self.secs()),
            4 => Wait::RealSeconds(self.secs()),
            1 + self.for_skips(3) => Wait::Until(self.slot()),
            2 => Wait::While(self.slot()),
            1 => Wait::For(self.slot()),
            1 => Wait::UntilTime(self.secs()),
            2 => Wait::UntilLater(self.duration()),
            4 => Wait::Timeline(self.slot(), self.secs()),
            3 => Wait::TimelineTween(self.slot(), self.secs()),
            6 => Wait::Interval(self.below(SLOTS), self.secs()),
            2 + self.for_skips(4) => Wait::Tween(self.secs()),
            3 + self.for_skips(6) => Wait::Empty(self.slot()),
            4 => Wait::Budget(self.work()),
            3 => Wait::Phase(self.slot()),
            2 => Wait::Signal(self.slot()),
            1 => Wait::ClosedSignal,
            1 => Wait::Echo(self.slot()),
            3 => Wait::Watch(self.slot()),
            3 => Wait::Acquire(self.slot()),
            1 => Wait::JoinCancelled,
            2 => Wait::Subscription(self.slot(), self.one_of(&[1, 2, 4])),
            6 + self.for_skips(6) => Wait::Join(self.slot(), self.one_of(&[Owned, Shared, Shared, Untyped, Guarded])),
            3 => Wait::SelfWakes(self.one_of(&[1, 1, 1, 2, 2, 3, 5, 66])),
            3 => Wait::StoreWaker(self.slot()),
        }
    }

    /// A scope's first steps may not find a wait for the budget whose last poller has ended.
    fn movable_wait(&mut self) -> Wait {
        match self.wait() {
            Wait::Budget(_) => Wait::Phase(0),
            wait => wait,
        }
    }

    fn foreign_waker(&mut self) -> ForeignWaker {
        let stored = ForeignWaker::Stored(self.slot());
        self.one_of(&[
            ForeignWaker::Relay,
            ForeignWaker::Relay,
            ForeignWaker::Deaf,
            stored,
        ])
    }

    pub fn step(&mut self) -> Step {
        choose! { self,
            40 => Step::Wait(self.wait()),
            26 => Step::Act(self.action()),
            1 => Step::Work(self.work()),
            5 => Step::Park(self.slot(), self.movable_wait()),
            6 => Step::Adopt(self.slot()),
            5 => Step::Repeat(self.one_of(&[2, 3, 8]), self.block()),
            2 => Step::Spin(self.one_of(&[3, 20, 1023, 1024, 1025, 1030]), self.wait()),
            3 => Step::Race(self.block(), self.block()),
            2 => Step::RaceOfThree([self.block(), self.block(), self.block()]),
            4 => Step::WithPermit(self.slot(), self.block()),
            3 => Step::Timeout(self.secs(), self.block()),
            2 => Step::Unless(self.block(), self.block()),
            3 => Step::Both(self.block(), self.block()),
            2 => Step::Unordered(self.nested(3, Self::block)),
            2 => Step::PollEveryFrame(self.block()),
            2 => Step::WithWaker(self.foreign_waker(), self.block()),
            5 => Step::Guard(self.actions()),
            3 => Step::OnExit(self.state(), self.rare_actions()),
            3 => Step::WaitingOnExit(self.state(), self.rare_actions()),
            1 => Step::DismissedOnExit,
            2 => Step::CancelOnDrop(self.slot()),
            1 => Step::OwnScope(self.slot()),
            1 => Step::OwnHold(self.slot()),
        }
    }

    /// Gives the waits that time alone does not end their chance.
    fn busy_frame(&mut self) -> Command {
        let commands = vec![
            Command::Act(Action::Emit(self.slot())),
            Command::Act(Action::Wake(self.slot())),
            Command::Act(Action::SetFlag(self.slot(), self.flip())),
            Command::Act(Action::SetWatch(self.slot(), self.flip())),
            Command::Tick(self.dt()),
            Command::RunPhase(self.slot()),
        ];
        Command::Lend(self.state(), commands)
    }

    /// A frame in which scopes skip, while their guards can run.
    fn hurried_frame(&mut self) -> Command {
        let place = self.target();
        let mut actions = self.list(3, Self::hurry);
        actions.extend(choose! { self,
            6 => None,
            1 => Some(Action::Scope(place, ScopeChange::HoldSkip(0))),
            1 => Some(Action::Scope(place, ScopeChange::StopSkipping)),
        });
        let commands = (actions.into_iter().map(Command::Act)).chain([Command::Tick(self.dt())]);
        Command::Lend(State::Gold, commands.collect())
    }

    pub fn command(&mut self) -> Command {
        choose! { self,
            14 => Command::Tick(self.dt()),
            8 => Command::TickWith(self.dt()),
            8 => self.busy_frame(),
            2 + self.for_skips(30) => self.hurried_frame(),
            3 => Command::Ticks(self.one_of(&[2, 3, 5, 12]), self.dt()),
            8 => Command::TickScope(self.target(), self.dt()),
            24 => Command::Act(self.action()),
            6 => Command::Act(self.spawn()),
            3 => Command::Flush,
            4 => Command::RunPhase(self.slot()),
            4 => Command::Lend(self.state(), self.nested(3, Self::command)),
            1 => Command::NewScope(self.slot()),
            1 => if self.flip() { Command::CancelAll } else { Command::ShrinkToFit },
            1 => Command::Scale(self.scale()),
            2 => Command::ResumeLimit(self.one_of(&[0, 1, 2, 3])),
            1 => Command::Budget(self.work()),
            1 => Command::SkipStep(Secs::F32(self.one_of(&[0.01, 0.001, 1.0 / 30.0, 0.4]))),
            4 => Command::Inspect,
            1 => match self.below(10) {
                4 => Command::Act(Action::Crowd(self.crowd())),
                _ => Command::Act(Action::Observe),
            },
        }
    }
}
