//! A level with four bugs. Names are optional: without them, a snapshot has the same lines.

use corotick::{Executor, Handle, Scope, Semaphore, Signal};
use corotick::{forever, interval, join, label, wait_seconds, with};

pub struct Level {
    pub lever: Signal<()>,
    pub guards: [Handle<()>; 2],
    pub echo: Handle<()>,
    pub quest: Handle<()>,
    pub log: Vec<String>,
    _scopes: [Scope; 2],
}

pub fn start(executor: &Executor) -> Level {
    let castle = executor.new_scope().named("castle");
    let torches = castle.new_child().named("torches");
    for index in 0..500 {
        torches.spawn(flicker(0.1 + f64::from(index) / 1000.0));
    }

    executor.spawn(forever()).named("music");
    let text_box = Semaphore::new(1);
    castle.spawn(greet(text_box.clone())).named("herald");

    let lever = Signal::new();
    castle.spawn(open_gate(lever.clone())).named("gate");
    castle.spawn(pull_lever(lever.clone())).named("lever");
    Level {
        lever,
        guards: [
            castle.spawn(after_you(1)).named("left guard"),
            castle.spawn(after_you(0)).named("right guard"),
        ],
        echo: castle.spawn(echo()).named("echo"),
        quest: castle.spawn(quest(text_box)).named("quest"),
        log: Vec::new(),
        _scopes: [castle, torches],
    }
}

async fn flicker(period: f64) {
    let mut flame = interval(period);
    loop {
        flame.tick().await;
    }
}

async fn pull_lever(lever: Signal<()>) {
    wait_seconds(1.0).await;
    lever.emit(());
    with(|level: &mut Level| level.log.push("the lever is pulled".into()));
}

/// Stuck: it begins to listen after the lever has been pulled.
async fn open_gate(lever: Signal<()>) {
    wait_seconds(2.0).await;
    lever.wait().await;
}

/// A deadlock: each guard waits for the other to go first.
async fn after_you(other: usize) {
    let other = with(|level: &mut Level| level.guards[other].clone());
    let _ = join(other).await;
}

/// A runaway: it answers its own call, and so is never done for the frame.
async fn echo() {
    let call = Signal::new();
    loop {
        let answer = call.wait();
        let call = call.clone();
        corotick::spawn(async move { call.emit(()) });
        answer.await;
    }
}

/// Shows one line of dialogue. The text box has room for one line at a time.
async fn say(text_box: &Semaphore, line: &'static str) {
    let _turn = text_box.acquire().await;
    label(line, wait_seconds(1.5)).await;
}

/// Stuck on itself: it takes the text box for a whole talk, and then `say` asks for the box again.
async fn quest(text_box: Semaphore) {
    wait_seconds(3.0).await;
    let _whole_talk = text_box.acquire().await;
    say(&text_box, "Find my ring!").await;
}

/// This script has no bug, but its second line waits behind the quest.
async fn greet(text_box: Semaphore) {
    say(&text_box, "Welcome!").await;
    wait_seconds(6.0).await;
    say(&text_box, "Farewell!").await;
}
