//! The game that wrote the saves of version 2. Like them, what it does must never change.
//!
//! Each script learns something before the save, and tells it afterwards. So the ending shows
//! whether a replay has seen what the saved script saw.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use corotick::save::{Cx, Saveable, ScriptId, Scripts};
use corotick::{
    current_scope, delta, forever, frame, new_scope, next_frame, now, race, spawn, timeout,
    wait_frames, wait_seconds,
};
use futures::{FutureExt, StreamExt};
use serde::{Deserialize, Serialize};

use crate::random::dice::Dice;
use crate::version_1::game::{News, Town, clockwork, director};

/// The frame after which the saves were made.
pub const SAVED_AFTER: u64 = 40;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Role {
    /// Has used every plain wait.
    Clockwork,
    /// Has steered a child scope in every way.
    Director,
    /// Has used all of `cx`.
    Herald,
    /// Has recorded a value with every kind of token.
    Scribe,
    /// Has had many waits of `cx` end in the same frames, in an order that depends on the rules.
    Juggler { seed: u64 },
    /// Has been patched and loaded with `load_anyway`, which has passed a new wait.
    Apprentice { is_patched: bool },
    /// Has been patched and loaded with `load_anyway`, which has left it with an overdue wait.
    Sleeper { is_patched: bool },
    /// Skips through `minutes` of waiting, hears the bell, and goes on until its skip gives up.
    Pilgrim { minutes: u16 },
    /// Tells what it hears, this many times.
    Listener(u8),
}

fn tell(cx: Cx<Role>, what: &str) {
    let (id, frame, now, delta) = (cx.id(), frame(), now(), delta());
    let line = format!("{id} in {frame} at {now:?} by {delta:?}: {what}");
    cx.with(|town| town.log.push(line.clone()));
}

impl Saveable for Role {
    type World = Town;
    type Event = News;

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        let _guard = cx.on_exit(move |town| town.log.push(format!("{} leaves", cx.id())));
        let learned = match self {
            Self::Clockwork => clockwork().await,
            Self::Director => director().await,
            Self::Herald => herald(cx).await,
            Self::Scribe => format!("{:?}", cx.record(|_| Ledger::sample()).await),
            Self::Juggler { seed } => juggler(cx, Dice(seed)).await,
            Self::Apprentice { is_patched } => {
                if is_patched {
                    wait_seconds(3.0).await;
                }
                cx.mark("sweep");
                format!("swept in {}", frame())
            }
            Self::Sleeper { is_patched } => {
                let morning = next_frame();
                match is_patched {
                    true => morning.await,
                    false => forever().await,
                }
                format!("woke in {}", frame())
            }
            Self::Pilgrim { minutes } => pilgrim(cx, minutes).await,
            Self::Listener(0) => return None,
            Self::Listener(left) => {
                let news = timeout(3.0, cx.event(|_| true)).await;
                tell(cx, &format!("{news:?}"));
                return Some(Self::Listener(left - 1));
            }
        };
        wait_seconds(2.0).await;
        tell(cx, &learned);
        None
    }

    fn version(&self) -> u32 {
        match self {
            Self::Director | Self::Listener(2) => 300,
            _ => 0,
        }
    }
}

async fn herald(cx: Cx<Role>) -> String {
    let mut letters = cx.events(|news| matches!(news, News::Letter(_)));
    let heard = (cx.event(|_| true).await, letters.next().await);
    cx.until(|town| town.hour >= 8).await;
    let at_once = cx.each_frame(|town| Some(town.hour)).await;
    let later = (cx.each_frame(|town| (town.hour >= 12).then(|| (town.hour, delta())))).await;
    cx.tween(0.05, |_, _| {}).await;

    cx.mark("für den König");
    let is_patched = cx.patched("toll");
    cx.show(|town| town.log.push("a fanfare".into()));
    cx.with(|_| {});
    let page = cx.start_under(cx.id(), Role::Listener(9));
    (0..3).for_each(|_| cx.with(|_| {}));
    cx.send(page, News::Bell);
    cx.set_paused(page, false);
    cx.set_time_scale(page, 0.5);
    cx.skip(page);
    cx.stop_skipping(page);
    cx.broadcast(News::Letter("to all".into()));
    cx.stop(page);
    cx.join(page).await;

    let scope = new_scope();
    scope.spawn(async move {
        current_scope().cancel_all();
        cx.record(|town| town.log.push("a cancelled coroutine went on".into()))
            .await;
    });
    scope.wait_empty().await;
    scope.set_manual(true);

    // These are open at the save.
    let (unread, start) = (letters.next().await, frame());
    let fade = cx.tween(0.6, |town, share| {
        town.log
            .extend((town.hour % 4 == 0).then(|| format!("fade {share}")));
    });
    let chase = cx.each_frame(|town| (town.hour >= SAVED_AFTER + 3).then(now));
    let dusk = cx.until(|town| town.hour >= SAVED_AFTER + 5);
    let child = cx.join(cx.start_under(cx.id(), Role::Listener(3)));
    let ends = futures::join!(
        fade.map(|()| frame()),
        chase,
        dusk.map(|()| frame()),
        child.map(|()| frame()),
        letters.next()
    );
    format!("{heard:?} {at_once} {later:?} {is_patched} {page} {unread:?} {start} {ends:?}")
}

#[derive(Debug, Serialize, Deserialize)]
struct Ledger {
    nothing: ((), Option<u8>, Option<Option<()>>),
    unsigned: (bool, u8, u16, u32, u64, u128),
    signed: (i8, i16, i32, i64, i128),
    floats: (f32, f64),
    texts: (char, String, CString),
    by_number: BTreeMap<u8, Vec<Ware>>,
    host: SocketAddr,
}

#[derive(Debug, Serialize, Deserialize)]
enum Ware {
    Salt,
    Gold(Weight),
    Cloth(u8, u8),
    Horse { age: u8 },
}

#[derive(Debug, Serialize, Deserialize)]
struct Weight(u16);

impl Ledger {
    fn sample() -> Self {
        let wares = vec![
            Ware::Salt,
            Ware::Gold(Weight(300)),
            Ware::Cloth(2, 5),
            Ware::Horse { age: 4 },
        ];
        Self {
            nothing: ((), None, Some(None)),
            unsigned: (true, u8::MAX, u16::MAX, u32::MAX, u64::MAX, u128::MAX),
            signed: (i8::MIN, i16::MIN, i32::MIN, i64::MIN, i128::MIN),
            floats: (0.1, f64::NEG_INFINITY),
            texts: ('é', "naïve".into(), c"seal".into()),
            by_number: [(7, wares)].into(),
            host: SocketAddr::from(([192, 0, 2, 1], 80)),
        }
    }
}

/// Four coroutines race random waits. Gives the winners, in the order in which they won.
async fn juggler(cx: Cx<Role>, mut dice: Dice) -> String {
    let (winners, scope) = (Rc::new(RefCell::new(Vec::new())), new_scope());
    for hand in 0..4 {
        let (winners, mut dice) = (Rc::clone(&winners), dice.fork());
        let juggle = async move {
            for _ in 0..10 {
                let winner = race(any_wait(cx, dice.fork()), any_wait(cx, dice.fork())).await;
                winners
                    .borrow_mut()
                    .push(format!("{hand}{winner}{}", frame()));
            }
        };
        match hand {
            0 | 1 => spawn(juggle),
            _ => scope.spawn(juggle),
        };
    }
    wait_frames(dice.below(6).into()).await;
    scope.set_time_scale(dice.pick(&[0.5, 1.0, 2.0]));
    let pause = scope.hold_pause();
    cx.event(|_| true).await;
    drop(pause);
    scope.skip();
    wait_frames(SAVED_AFTER).await;
    winners.take().join(" ")
}

/// Gives a letter for the kind of the wait.
async fn any_wait(cx: Cx<Role>, mut dice: Dice) -> char {
    let (secs, period) = (dice.pick(&[0.02, 0.04, 0.07]), 2 + u64::from(dice.below(3)));
    let is_time = move |town: &Town| town.hour % period == 0;
    match dice.below(7) {
        0 => wait_seconds(secs).map(|()| 's').await,
        1 => wait_frames(period).map(|()| 'f').await,
        2 => cx.tween(secs, |_, _| {}).map(|()| 't').await,
        3 => cx.until(is_time).map(|()| 'u').await,
        4 => (cx.each_frame(move |town| is_time(town).then_some('c'))).await,
        5 => cx.event(|_| true).map(|_| 'e').await,
        _ => cx.join(cx.start(Role::Listener(0))).map(|()| 'j').await,
    }
}

async fn pilgrim(cx: Cx<Role>, minutes: u16) -> String {
    let was_skipping = current_scope().is_skipping();
    wait_seconds(Duration::from_secs(60 * u64::from(minutes))).await;
    cx.event(|news| matches!(news, News::Bell)).await;
    let is_skipping = current_scope().is_skipping();
    wait_seconds(Duration::from_secs(3_600)).await;
    format!("{was_skipping} {is_skipping}")
}

pub fn play_frame(scripts: &mut Scripts<Role>, town: &mut Town) {
    town.hour = scripts.frame();
    match town.hour % 8 {
        0..=2 => scripts.tick(Duration::from_millis(20), town),
        3 => scripts.tick(1.0_f32 / 240.0, town),
        4 => scripts.tick(1.0_f32 / 60.0, town),
        step => scripts.tick(Duration::from_nanos(11_111_111 + 1_234_567 * step), town),
    };
}

/// Plays up to the moment of the saves.
pub fn beginning() -> Scripts<Role> {
    let (mut scripts, mut town) = (Scripts::new(), Town::default());
    let [_, _, herald, _, _, _] = [
        Role::Clockwork,
        Role::Director,
        Role::Herald,
        Role::Scribe,
        Role::Apprentice { is_patched: false },
        Role::Sleeper { is_patched: false },
    ]
    .map(|role| scripts.start(role));
    let jugglers = [1, 2, 3, 4].map(|seed| scripts.start(Role::Juggler { seed }));
    // The first has used up 40 minutes of its skip's hour at the save. The second has given up.
    for minutes in [40, 61] {
        let pilgrim = scripts.start(Role::Pilgrim { minutes });
        scripts.skip(pilgrim);
    }
    let [slow, paused, ahead, doomed] =
        [6, 7, 8, 9].map(|left| scripts.start(Role::Listener(left)));
    let [slower, paused_too, _] =
        [slow, paused, doomed].map(|parent| scripts.start_under(parent, Role::Listener(5)));
    scripts.set_time_scale(slow, 0.7);
    scripts.set_time_scale(slower, 0.9);
    while scripts.frame() < SAVED_AFTER {
        play_frame(&mut scripts, &mut town);
        match scripts.frame() {
            3 => scripts.send(herald, News::Letter("für dich".into())),
            10 => _ = scripts.flush(&mut town),
            20 => [paused, paused_too]
                .into_iter()
                .for_each(|id| scripts.set_paused(id, true)),
            25 => scripts.send(paused, News::Letter("kept".into())),
            _ => {}
        }
        if scripts.frame() % 9 == 0 {
            jugglers.iter().for_each(|&id| scripts.send(id, News::Bell));
        }
    }
    patch(&mut scripts);
    scripts.stop(doomed);
    scripts.send(slow, News::Letter("pending".into()));
    scripts.start(Role::Listener(2));
    scripts.start_under(slow, Role::Listener(4));
    scripts.broadcast(News::Bell);
    scripts.set_paused(paused, false);
    scripts.set_paused(jugglers[0], true);
    scripts.set_time_scale(slow, 1.5);
    scripts.skip(ahead);
    scripts.skip(slow);
    scripts.stop_skipping(slow);
    scripts
}

/// Stands for a build with other code, which loads the game with `load_anyway`.
fn patch(scripts: &mut Scripts<Role>) {
    let file = serde_json::to_string(&scripts.save()).unwrap();
    let file = file.replace(r#""is_patched":false"#, r#""is_patched":true"#);
    let mismatches = scripts.load_anyway(&serde_json::from_str(&file).unwrap());
    let went_back: Vec<_> = mismatches
        .unwrap()
        .iter()
        .map(|it| it.went_back())
        .collect();
    assert_eq!(went_back, [false, false]);
}

/// Plays on for 1,000 frames, and gives what the scripts said. The text begins and ends with the
/// scripts that skip or have given up. `between_frames` may save and load.
pub fn ending(
    scripts: &mut Scripts<Role>,
    mut between_frames: impl FnMut(&mut Scripts<Role>),
) -> String {
    let mut town = Town::default();
    town.log.extend(skips(scripts));
    for _ in 0..1_000 {
        play_frame(scripts, &mut town);
        between_frames(scripts);
        if scripts.frame() == SAVED_AFTER + 20 {
            scripts.broadcast(News::Letter("late".into()));
        }
        if scripts.frame() == SAVED_AFTER + 100 {
            (0..30).for_each(|number| scripts.set_paused(id_of(number), false));
        }
    }
    town.log.extend(skips(scripts));
    town.log.iter().flat_map(|line| [line, "\n"]).collect()
}

fn id_of(number: u64) -> ScriptId {
    serde_json::from_value(number.into()).unwrap()
}

fn skips(scripts: &Scripts<Role>) -> Vec<String> {
    let snapshot = scripts.snapshot();
    let lines = snapshot.scopes().iter().filter_map(|scope| {
        let id = scope
            .name()?
            .split(' ')
            .next()
            .filter(|id| id.starts_with('#'))?;
        let (now, is_skipping, gave_up) = (scope.now(), scope.is_skipping(), scope.skip_gave_up());
        (is_skipping || gave_up).then(|| format!("{id} is at {now:?}, and gave up: {gave_up}"))
    });
    lines.collect()
}
