//! Writes the pages that `browser/check.cjs` opens, to `target/tmp/pages`.
//!
//! Each scene also writes what its snapshots said, so that the browser can compare every frame of
//! the page with them.

use std::fs;
use std::future::pending;
use std::path::Path;

use corotick::{CoroutineInfo, Executor, Recorder, Scope, Semaphore, Signal, Snapshot, WaitKind};
use corotick::{forever, interval, label, next_frame, on_exit, race, timeline, timeout, tween};
use corotick::{wait_frames, wait_real_seconds, wait_seconds, wait_until};
use futures::StreamExt;
use serde_json::{Value, json};

use crate::{DT, json_of};

pub const AWKWARD_TEXTS: [&str; 9] = [
    "</script><script>window.injected = 1</script>",
    "<!--<script>",
    "<img src=x onerror='window.injected = 1'>",
    "</style></title><b>bold</b> &amp; &lt;",
    "\"quotes\" 'and' `ticks` ${window.injected = 1} \\u003c \\",
    "lines\u{2028}and\u{2029}paragraphs\r\nand\ttabs",
    "nul \0 and delete \u{7f} and \u{85}",
    "\u{202e}right to left, 日本語 and 🐉",
    "__proto__",
];

/// A recorder, and what the page must show for each frame that the recorder has been given.
pub struct Film {
    recorder: Recorder,
    frames: Vec<Value>,
}

impl Film {
    pub fn new(recorder: Recorder) -> Self {
        let frames = Vec::new();
        Self { recorder, frames }
    }

    pub fn record(&mut self, snapshot: &Snapshot) {
        self.recorder.record(snapshot);
        let scripts = Vec::from_iter(snapshot.coroutines().iter().map(script_json));
        self.frames
            .push(json!({ "frame": snapshot.frame(), "scripts": scripts }));
    }

    fn play(&mut self, executor: &mut Executor, frames: u32) {
        for _ in 0..frames {
            executor.tick(DT);
            self.record(&executor.snapshot());
        }
    }

    pub fn write(&self, name: &str) {
        let kept = &self.frames[self.frames.len() - self.recorder.len()..];
        write_file(&format!("{name}.json"), &json!(kept).to_string());
        write_page(name, &self.recorder, kept.len());
    }
}

fn script_json(script: &CoroutineInfo) -> Value {
    let waits = script.waits().iter().map(|wait| {
        json!({
            "kind": wait.function(),
            "line": wait.location().map(|at| format!("{}:{}", at.file(), at.line())),
            "seconds": wait.time_left().map(|time| time.as_secs_f64()),
            "frames": wait.frames_left().filter(|_| wait.kind() == WaitKind::Frames),
        })
    });
    // The coroutine that runs a saveable script's state has a name like "#3 Enemy::Doze".
    let id = match script
        .name()
        .and_then(|name| name.strip_prefix('#')?.split_once(' '))
    {
        Some((id, _)) => format!("script #{id}"),
        None => script.id().to_string(),
    };
    json!({
        "id": id,
        "labels": script.labels(),
        "isPaused": script.is_paused(),
        "waits": Vec::from_iter(waits),
    })
}

fn write_file(name: &str, text: &str) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pages");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(name), text).unwrap();
}

pub fn write_page(name: &str, recorder: &Recorder, frames: usize) {
    let page = recorder.to_html();
    assert_eq!(json_of(&page)["frames"].as_array().unwrap().len(), frames);
    write_file(&format!("{name}.html"), &page);
}

/// Scripts that wait in many ways. Each comes from a line of its own, so each has a row.
fn populate(scope: &Scope, bell: &Signal<()>) {
    scope.spawn(wait_seconds(500.0)).named("sleeper");
    scope.spawn(wait_frames(5000)).named("counter");
    scope.spawn(wait_real_seconds(400.0));
    let bell = bell.clone();
    scope.spawn(async move {
        let (mut beats, mut time) = (interval(0.21), timeline());
        loop {
            label("outer", label("inner", beats.tick())).await;
            _ = timeout(0.4, async {
                time.wait(0.1).await;
                bell.wait().await
            })
            .await;
            race(wait_frames(7), tween(0.3, |_| ())).await;
            next_frame().await;
        }
    });
}

/// Clocks that are scaled, paused, skipped and stepped, in a window that has lost its first frames.
#[test]
fn clocks() {
    let (mut executor, mut film) = (Executor::new(), Film::new(Recorder::with_capacity(250)));
    let (level, bell) = (executor.new_scope().named("level"), Signal::new());
    let room = level.new_child().named("room");
    let board = executor.new_scope().named("board");
    board.set_manual(true);
    [&level, &room, &board]
        .into_iter()
        .for_each(|scope| populate(scope, &bell));
    for frame in 1..=300_u16 {
        match frame {
            70 => room.set_time_scale(0.3),
            90 => level.pause(),
            120 => level.resume(),
            130..150 => level.set_time_scale(f32::from(frame - 130) / 7.0),
            160 => room.fast_forward(2.0),
            180 => executor.set_time_scale(0.5),
            200 => _ = level.spawn(wait_frames(30)).named("visitor"),
            _ if frame % 37 == 0 => bell.emit(()),
            _ if frame % 5 == 0 => _ = executor.tick_scope(&board, 0.1),
            _ => {}
        }
        executor.tick(DT * f64::from(2 + frame % 3) / 3.0);
        film.record(&executor.snapshot());
        if frame == 100 {
            film.recorder.note("the menu is open");
        }
    }
    film.write("clocks");
}

/// Snapshots of one scope, whose frame repeats and jumps. Then a load makes a new executor, which
/// gives the old ids to other scripts.
#[test]
fn breaks() {
    let mut film = Film::new(Recorder::new());
    for is_loaded in [false, true] {
        let mut executor = Executor::new();
        let level = executor.new_scope().named("level");
        if is_loaded {
            level.spawn(wait_seconds(7.0)).named("newcomer");
        }
        level.spawn(wait_seconds(100.0)).named("hero");
        for frame in 1..=40 {
            match frame {
                10 if !is_loaded => level.pause(),
                20 => level.resume(),
                30 if !is_loaded => level.fast_forward(1.0),
                _ => {}
            }
            executor.tick(DT);
            film.record(&level.snapshot());
        }
    }
    film.write("breaks");
}

#[test]
fn awkward_texts() {
    let (mut executor, mut film) = (Executor::new(), Film::new(Recorder::new()));
    let mut scopes = Vec::new();
    for text in AWKWARD_TEXTS {
        let scope = executor.new_scope().named(text);
        scope.spawn(label(text, pending::<()>())).named(text);
        scopes.push(scope);
        film.play(&mut executor, 5);
        film.recorder.note(text);
    }
    film.write("texts");
    write_file("texts-expected.json", &json!(AWKWARD_TEXTS).to_string());
}

/// The likely bugs that `examples/inspect` does not have.
#[test]
fn troubles() {
    struct NeverLent;
    let (mut executor, mut recorder) = (Executor::new(), Recorder::new());
    executor.spawn(pending::<()>()).named("lost");
    executor.spawn(async {
        let _guard = on_exit(|_: &mut NeverLent| ());
        wait_seconds(1.0).await;
    });
    let (pot, oven) = (Semaphore::new(1), Semaphore::new(1));
    for (name, first, second) in [("cook", pot.clone(), oven.clone()), ("baker", oven, pot)] {
        let script = async move {
            let _first = first.acquire().await;
            next_frame().await;
            let _second = second.acquire().await;
        };
        executor.spawn(script).named(name);
    }
    let noise = Signal::new();
    let (mut slow, mut quick) = (noise.subscribe(), noise.subscribe());
    let _forgotten_subscription = noise.subscribe();
    let slow_reader = async move {
        slow.next().await;
        forever().await;
    };
    executor.spawn(slow_reader).named("slow reader");
    // This script is always seen in a wait at one line, but is not stuck.
    executor.spawn(async move { while quick.next().await.is_some() {} });
    executor.spawn(async move {
        noise.emit(());
        loop {
            noise.emit(());
            next_frame().await;
        }
    });
    let intro = executor.new_scope().named("intro");
    intro.spawn(wait_until(|| corotick::frame() > 100));
    let credits = executor.new_scope().named("credits");
    credits.spawn(async {
        loop {
            wait_seconds(600.0).await;
        }
    });
    let shop = executor.new_scope().named("shop");
    shop.spawn(wait_seconds(60.0));
    crate::play(&mut executor, &mut recorder, 30);
    let _forgotten = shop.hold_pause();
    intro.skip();
    credits.skip();
    crate::play(&mut executor, &mut recorder, 400);
    write_page("troubles", &recorder, 430);
}

#[test]
fn nothing() {
    let mut recorder = Recorder::new();
    recorder.note("too early");
    write_page("empty", &recorder, 0);
    recorder.record(&Executor::new().snapshot());
    write_page("one-frame", &recorder, 1);
}

/// A minute of 2,000 scripts, each of which begins another wait in every frame.
#[test]
#[ignore = "takes a minute without optimization; .ci/recorder runs it"]
fn crowd() {
    let (mut executor, mut recorder) = (Executor::new(), Recorder::new());
    for index in 0..2000 {
        let script = async {
            loop {
                label("attack", wait_seconds(0.01)).await;
                next_frame().await;
                wait_frames(1).await;
            }
        };
        executor.spawn(script).named(format!("goblin {index}"));
    }
    crate::play(&mut executor, &mut recorder, 3600);
    write_page("crowd", &recorder, 3600);
}
