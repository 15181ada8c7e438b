//! The game that wrote the saves of version 1. Like them, what it does must never change.

use std::time::Duration;

use corotick::save::{Cx, Saveable, ScriptId, Scripts};
use corotick::{
    Semaphore, Signal, Watch, current_scope, delta, frame, interval, new_scope, next_frame, now,
    poll_every_frame, spawn, timeline, timeout, tween, wait_for, wait_frames, wait_seconds,
    wait_until, wait_until_time, wait_while,
};
use futures::StreamExt;
use serde::{Deserialize, Serialize};

/// The frame after which the saves were made.
pub const SAVED_AFTER: u64 = 40;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Role {
    /// Has used every wait.
    Clockwork,
    /// Has steered a child scope in every way.
    Director,
    /// Has used all of `cx`.
    Herald {
        horn: f32,
    },
    Listener(u8),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum News {
    Bell,
    Letter(String),
}

#[derive(Debug, Default)]
pub struct Town {
    pub hour: u64,
    pub log: Vec<String>,
}

fn tell(cx: Cx<Role>, what: &str) {
    let line = format!(
        "{} in {} at {:?} by {:?}: {what}",
        cx.id(),
        frame(),
        now(),
        delta()
    );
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
            Self::Herald { horn } => herald(cx, horn).await,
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
        if matches!(self, Self::Director) {
            300
        } else {
            0
        }
    }
}

pub async fn clockwork() -> String {
    let mut shares = Vec::new();
    next_frame().await;
    wait_frames(2).await;
    wait_seconds(0.03).await;
    tween(0.06, |share| shares.push(share)).await;
    wait_until_time(0.25).await;
    wait_until(|| frame() >= 15).await;
    wait_while(|| frame() < 16).await;
    let seen = wait_for(|| (frame() >= 17).then(now)).await;
    poll_every_frame(next_frame()).await;

    let mut line = timeline();
    let mut late = vec![line.wait(0.03).await];
    late.push(line.tween(0.03, |share| shares.push(share)).await);
    late.push(interval(0.01).catch_up().tick().await);
    late.push(interval(0.01).skip_missed().tick().await);

    let (signal, watch, semaphore) = (Signal::new(), Watch::new(0), Semaphore::new(1));
    let (once, mut all, changed) = (signal.wait(), signal.subscribe(), watch.until(|&n| n == 5));
    let _permit = semaphore.acquire().await;
    spawn(async move {
        signal.emit(4);
        watch.set(5);
    });
    changed.await;
    let heard = (once.await, all.next().await);
    format!("{shares:?} {seen:?} {late:?} {heard:?}")
}

pub async fn director() -> String {
    let scope = new_scope();
    let actor = scope.spawn(async {
        wait_seconds(9.0).await;
        (frame(), now())
    });
    scope.set_manual(false);
    scope.set_time_scale(1.0 / 3.0);
    scope.pause();
    next_frame().await;
    scope.resume();
    let holds = (
        scope.hold_pause(),
        scope.hold_time_scale(2.0),
        scope.hold_skip(),
    );
    wait_frames(2).await;
    drop(holds);
    scope.fast_forward(0.5);
    wait_frames(2).await;
    scope.skip();
    scope.wait_empty().await;
    scope.stop_skipping();
    scope.cancel_all();
    format!("{:?} {}", actor.await.ok(), current_scope().is_skipping())
}

async fn herald(cx: Cx<Role>, horn: f32) -> String {
    let early = cx.event(|news| matches!(news, News::Letter(_)));
    let heard = (cx.event(|_| true).await, early.await);
    cx.until(|town| town.hour >= 12).await;
    let hour = cx.record(|town| (town.hour as f32 * horn, u64::MAX)).await;
    let nested = cx.record(|_| Some(None::<u8>)).await;
    cx.with(|_| {});
    let page = cx.start(Role::Listener(9));
    (0..3).for_each(|_| cx.with(|_| {}));
    cx.send(page, News::Bell);
    cx.set_paused(page, false);
    cx.set_time_scale(page, 0.5);
    cx.skip(page);
    cx.stop_skipping(page);
    cx.broadcast(News::Bell);
    cx.stop(page);
    format!("{heard:?} {hour:?} {nested:?} {page}")
}

pub fn play_frame(scripts: &mut Scripts<Role>, town: &mut Town) {
    town.hour = scripts.frame();
    match town.hour % 8 {
        0..=2 => scripts.tick(Duration::from_millis(20), town),
        3 => scripts.tick(1.0_f32 / 240.0, town),
        step => scripts.tick(Duration::from_nanos(11_111_111 + 1_234_567 * step), town),
    };
}

/// Plays up to the moment of the saves.
pub fn beginning() -> Scripts<Role> {
    let (mut scripts, mut town) = (Scripts::new(), Town::default());
    scripts.start(Role::Clockwork);
    scripts.start(Role::Director);
    let herald = scripts.start(Role::Herald { horn: 0.1 });
    let [slow, paused, ahead, doomed]: [ScriptId; 4] =
        [4, 5, 8, 9].map(|left| scripts.start(Role::Listener(left)));
    scripts.set_time_scale(slow, 0.7);
    while scripts.frame() < SAVED_AFTER {
        play_frame(&mut scripts, &mut town);
        match scripts.frame() {
            3 => scripts.send(herald, News::Letter("für dich".into())),
            20 => {
                scripts.set_time_scale(slow, 0.3);
                scripts.set_paused(paused, true);
                scripts.skip(paused);
            }
            25 => scripts.send(paused, News::Letter("kept".into())),
            _ => {}
        }
    }
    scripts.stop(doomed);
    scripts.send(slow, News::Letter("pending".into()));
    scripts.start(Role::Listener(2));
    scripts.broadcast(News::Bell);
    scripts.set_paused(paused, false);
    scripts.set_time_scale(herald, 1.5);
    scripts.skip(ahead);
    scripts.skip(slow);
    scripts.stop_skipping(slow);
    scripts
}

/// Plays on until all have ended, and gives what they said.
pub fn ending(scripts: &mut Scripts<Role>) -> String {
    let mut town = Town::default();
    while !scripts.is_empty() && scripts.frame() < 10_000 {
        play_frame(scripts, &mut town);
    }
    town.log.iter().flat_map(|line| [line, "\n"]).collect()
}
