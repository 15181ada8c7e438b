//! Scenes: scripts that always end. They wait for their own clocks and for each other, and with some
//! [`Extras`] for the game around them too.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::Union;
use std::time::Duration;

/// A scene has this many signals, and as many watches.
pub const SLOTS: usize = 2;

pub type Slot = usize;
pub type Block = Vec<Step>;

#[derive(Clone, Debug)]
pub struct Scene {
    pub scale: f32,
    pub scripts: Vec<Block>,
}

#[derive(Clone, Debug)]
pub enum Step {
    Wait(Wait),
    FirstOf([Wait; 3]),
    Beats(Duration, Owes, u16),
    /// Each leg is a tween if its flag is set, and else a wait.
    Timeline(Vec<(Duration, bool)>),
    Listen(Slot),
    Emit(Slot),
    Toggle(Slot),
    WakeSelf,
    /// Emits when its block ends.
    Guard(Slot),
    /// A guard that is dropped while its state is borrowed, and so emits as the next run starts.
    WaitingGuard(Slot),
    WithPermit(Block),
    Race(Block, Block),
    Timeout(Duration, Block),
    Unless(Slot, Block),
    Both(Block, Block),
    Unordered(Block, Block),
    /// Joins the blocks, among enough other futures for `join_all` to use wakers of its own.
    JoinAll(Block, Block),
    Spawn(Block),
    Join(Block),
    /// Spawns the block, and cancels it when the enclosing block ends.
    Own(Block),
    /// Plays a scene in a child scope, meddles with that scope, and waits for it to empty.
    Child(Scene, Vec<(Meddle, Duration)>),
    /// Repeats a wait in a child scope, until the enclosing block ends.
    Ambient(Wait),
    /// Sends an actor off, does the block meanwhile, and then looks how far the actor has come.
    Errand(Block),
    /// Waits for nothing but a click, which comes after this many ticks.
    Click(u32),
}

#[derive(Clone, Copy, Debug)]
pub enum Wait {
    Seconds(Duration),
    RealSeconds(Duration),
    /// Until the time is the next multiple of this.
    UntilTime(Duration),
    Frames(u64),
    Tween(Duration),
    Signal(Slot),
    Watch(Slot),
    /// Looks at a watch in every frame.
    Poll(Slot),
    /// Asks a helper outside the scene.
    Ask,
    /// Sends an actor off, and waits until it has walked for this long.
    Walk(Duration),
    /// With `poll_every_frame`, for something that takes this many ticks.
    Load(u32),
}

#[derive(Clone, Copy, Debug)]
pub enum Owes {
    ThisTick,
    Every,
    OneOfThisTick,
}

#[derive(Clone, Copy, Debug)]
pub enum Meddle {
    Scale(f32),
    Pause,
    Skip,
    SkipWith,
    FastForward(Duration),
}

/// What only some of the promises cover.
#[derive(Clone, Copy)]
pub struct Extras {
    pub real_time: bool,
    pub waiting_guards: bool,
    pub pauses: bool,
    /// `Wait::Ask` and `Step::Ambient`.
    pub outsiders: bool,
    pub walks: bool,
    pub errands: bool,
    /// `Wait::Load`.
    pub game_waits: bool,
    /// Scripts skip and fast-forward their child scopes.
    pub inner_skips: bool,
    /// Scripts call `skip_with` on their child scopes.
    pub inner_engines: bool,
    /// There is no `Wait::Poll`.
    pub no_conditions: bool,
    /// No script reaches the limit on waits that end at once.
    pub no_limits: bool,
}

impl Extras {
    pub const NONE: Extras = Extras {
        real_time: false,
        waiting_guards: false,
        pauses: false,
        outsiders: false,
        walks: false,
        errands: false,
        game_waits: false,
        inner_skips: false,
        inner_engines: false,
        no_conditions: false,
        no_limits: false,
    };
}

/// Mostly a few round lengths, so that deadlines tie with each other and with ticks.
pub fn length() -> impl Strategy<Value = Duration> + Clone {
    let micros = prop_oneof![
        6 => select(&[10_000, 20_000, 25_000, 50_000, 100_000, 400_000][..]),
        3 => 1000..150_000_u64,
    ];
    micros.prop_map(Duration::from_micros)
}

fn length_or_zero() -> impl Strategy<Value = Duration> + Clone {
    prop_oneof![12 => length(), 1 => Just(Duration::ZERO)]
}

/// Lengths of frames, to be used round and round. The first is not zero.
pub fn frame_lengths() -> impl Strategy<Value = Vec<Duration>> {
    (length(), vec(length_or_zero(), 0..4)).prop_map(|(first, rest)| [vec![first], rest].concat())
}

/// Often low enough for a scene to run into it.
pub fn resume_limit() -> impl Strategy<Value = u32> {
    select(&[64, 64, 2, 1][..])
}

pub fn scenes(extras: Extras) -> impl Strategy<Value = Scene> {
    scene_of(block(2, extras), 5)
}

/// Scenes with one script, which has nothing else to wait for while it waits for a click.
pub fn dialogues(extras: Extras) -> impl Strategy<Value = Scene> {
    let part = scene_of(block(1, extras), 2).prop_map(|part| Step::Child(part, Vec::new()));
    let step = prop_oneof![
        2 => ambient(),
        3 => (1..6_u32).prop_map(Step::Click),
        2 => wait(extras).prop_map(Step::Wait),
        2 => part,
    ];
    scene_of(vec(step, 1..8).boxed(), 1)
}

fn ambient() -> impl Strategy<Value = Step> {
    let wait = prop_oneof![
        3 => length().prop_map(Wait::Seconds),
        1 => length().prop_map(Wait::Tween),
        1 => (1..5_u64).prop_map(Wait::Frames),
    ];
    wait.prop_map(Step::Ambient)
}

fn scene_of(block: BoxedStrategy<Block>, most_scripts: usize) -> impl Strategy<Value = Scene> {
    let scale = select(&[1.0, 1.0, 1.0, 0.5, 2.0, 0.7, 3.3][..]);
    (scale, vec(block, 1..=most_scripts)).prop_map(|(scale, scripts)| Scene { scale, scripts })
}

fn wait(extras: Extras) -> BoxedStrategy<Wait> {
    let mut kinds = vec![
        (8, length_or_zero().prop_map(Wait::Seconds).boxed()),
        (1, length().prop_map(Wait::UntilTime).boxed()),
        (4, (0..5_u64).prop_map(Wait::Frames).boxed()),
        (2, length_or_zero().prop_map(Wait::Tween).boxed()),
        (3, (0..SLOTS).prop_map(Wait::Signal).boxed()),
        (1, (0..SLOTS).prop_map(Wait::Watch).boxed()),
    ];
    if !extras.no_conditions {
        kinds.push((1, (0..SLOTS).prop_map(Wait::Poll).boxed()));
    }
    if extras.outsiders {
        kinds.push((3, Just(Wait::Ask).boxed()));
    }
    if extras.walks {
        kinds.push((2, length().prop_map(Wait::Walk).boxed()));
    }
    if extras.game_waits {
        kinds.push((1, (1..6_u32).prop_map(Wait::Load).boxed()));
    }
    if extras.real_time {
        let weight = if extras.game_waits { 1 } else { 4 };
        kinds.push((weight, length().prop_map(Wait::RealSeconds).boxed()));
    }
    Union::new_weighted(kinds).boxed()
}

fn beats(extras: Extras) -> impl Strategy<Value = Step> {
    let owes = || select(&[Owes::ThisTick, Owes::Every, Owes::OneOfThisTick][..]);
    let most = if extras.no_limits { 100 } else { 1100 };
    prop_oneof![
        40 => (length_or_zero(), owes(), 1..8_u16)
            .prop_map(|(period, owes, count)| Step::Beats(period / 3, owes, count)),
        // More in one frame than the bound on waits that end at once.
        1 => Just(Step::Beats(Duration::from_micros(8), Owes::ThisTick, most)),
    ]
}

fn block(depth: u32, extras: Extras) -> BoxedStrategy<Block> {
    let wait = wait(extras);
    let legs = vec((length_or_zero(), any::<bool>()), 1..4);
    let mut kinds = vec![
        (12, wait.clone().prop_map(Step::Wait).boxed()),
        (
            4,
            prop::array::uniform(wait).prop_map(Step::FirstOf).boxed(),
        ),
        (3, beats(extras).boxed()),
        (2, legs.prop_map(Step::Timeline).boxed()),
        (1, (0..SLOTS).prop_map(Step::Listen).boxed()),
        (5, (0..SLOTS).prop_map(Step::Emit).boxed()),
        (2, (0..SLOTS).prop_map(Step::Toggle).boxed()),
        (2, Just(Step::WakeSelf).boxed()),
        (2, (0..SLOTS).prop_map(Step::Guard).boxed()),
    ];
    if extras.waiting_guards {
        kinds.push((1, (0..SLOTS).prop_map(Step::WaitingGuard).boxed()));
    }
    if extras.outsiders {
        kinds.push((1, ambient().boxed()));
    }
    if depth > 0 && extras.inner_skips {
        let child = (
            scene_of(block(depth - 1, extras), 2),
            hurries(extras),
            length(),
        );
        let hurried =
            child.prop_map(|(scene, how, secs)| Step::Child(scene, vec![(how, secs / 8)]));
        kinds.push((3, hurried.boxed()));
    }
    if depth > 0 && extras.errands {
        kinds.push((2, block(depth - 1, extras).prop_map(Step::Errand).boxed()));
    }
    if depth > 0 {
        kinds.push((14, composite(block(depth - 1, extras), extras).boxed()));
    }
    vec(Union::new_weighted(kinds), 0..=2 + depth as usize * 2).boxed()
}

fn hurries(extras: Extras) -> impl Strategy<Value = Meddle> {
    let forward = |millis| Meddle::FastForward(Duration::from_millis(millis));
    let mut ways = vec![Meddle::Skip, Meddle::Skip, forward(45), forward(700)];
    ways.extend(extras.inner_engines.then_some(Meddle::SkipWith));
    select(ways)
}

fn composite(inner: BoxedStrategy<Block>, extras: Extras) -> impl Strategy<Value = Step> {
    let one = || inner.clone();
    let mut meddles = vec![Meddle::Scale(0.0), Meddle::Scale(0.25), Meddle::Scale(3.0)];
    meddles.extend([Meddle::Pause; 3].iter().filter(|_| extras.pauses));
    let meddling = vec((select(meddles), length()), 0..3);
    Union::new([
        one().prop_map(Step::WithPermit).boxed(),
        (one(), one()).prop_map(|(a, b)| Step::Race(a, b)).boxed(),
        (length(), one())
            .prop_map(|(limit, a)| Step::Timeout(limit, a))
            .boxed(),
        (0..SLOTS, one())
            .prop_map(|(slot, a)| Step::Unless(slot, a))
            .boxed(),
        (one(), one()).prop_map(|(a, b)| Step::Both(a, b)).boxed(),
        (one(), one())
            .prop_map(|(a, b)| Step::Unordered(a, b))
            .boxed(),
        (one(), one())
            .prop_map(|(a, b)| Step::JoinAll(a, b))
            .boxed(),
        one().prop_map(Step::Spawn).boxed(),
        one().prop_map(Step::Join).boxed(),
        one().prop_map(Step::Own).boxed(),
        (scene_of(one(), 2), meddling)
            .prop_map(|(scene, plan)| Step::Child(scene, plan))
            .boxed(),
    ])
}
