//! The game around an open scene: actors that an engine moves, a player, and coroutines outside.

use crate::stage::{Effect, Stage};
use corotick::{Executor, Signal};
use futures::StreamExt;
use futures::channel::{mpsc, oneshot};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// The state that is lent to scenes, guards and engines.
#[derive(Default)]
pub struct Game {
    /// How far each actor has walked. All walk one unit a second, for ever.
    pub actors: Vec<f32>,
    pub engine_calls: usize,
}

impl Game {
    /// The engine. The game loop calls it before each tick, and `skip_with` before each extra frame.
    pub fn move_actors(&mut self, dt: f32) {
        self.engine_calls += 1;
        self.actors.iter_mut().for_each(|walked| *walked += dt);
    }

    /// Returns the new actor's index.
    pub fn add_actor(&mut self) -> usize {
        self.actors.push(0.0);
        self.actors.len() - 1
    }
}

/// What a scene can ask of the game outside it.
#[derive(Default)]
pub struct Outside {
    helper: RefCell<Option<mpsc::UnboundedSender<oneshot::Sender<u64>>>>,
    /// The clicks to come, each with the number of ticks until then.
    clicks: RefCell<Vec<(u32, Signal<()>)>>,
    /// How many waits of the scene there are now that no skip can hurry, and how many conditions.
    pub game_waits: Rc<Cell<u32>>,
    pub conditions: Rc<Cell<u32>>,
    /// A script has skipped or fast-forwarded a scope inside the scene.
    pub has_inner_skips: Cell<bool>,
}

impl Outside {
    /// Asks the helper, which answers as soon as it is resumed.
    pub fn ask(&self) -> oneshot::Receiver<u64> {
        let (answer, answered) = oneshot::channel();
        let helper = self.helper.borrow();
        let helper = helper.as_ref().expect("the scene is open");
        helper.unbounded_send(answer).expect("the helper lives");
        answered
    }

    /// Ends when the player clicks, which is this many ticks of the game loop from now.
    pub fn click_after(&self, ticks: u32) -> impl Future + use<> {
        let click = Signal::new();
        let clicked = click.wait();
        self.clicks.borrow_mut().push((ticks, click));
        clicked
    }

    /// The game loop calls this before each tick.
    pub fn let_player_act(&self) {
        self.clicks.borrow_mut().retain_mut(|(ticks, click)| {
            *ticks -= 1;
            if *ticks == 0 {
                click.emit(());
            }
            *ticks != 0
        });
    }

    /// Whether the rules let the scene's skip play at normal speed now.
    pub fn may_hold_back(&self, has_engine: bool) -> bool {
        self.game_waits.get() > 0 || self.conditions.get() > 0 && !has_engine
    }
}

/// Counts `wait` in `count` for as long as it lasts.
pub async fn counted<T>(count: &Rc<Cell<u32>>, wait: impl Future<Output = T>) -> T {
    struct Counted<'a>(&'a Cell<u32>);
    impl Drop for Counted<'_> {
        fn drop(&mut self) {
            self.0.set(self.0.get() - 1);
        }
    }
    count.set(count.get() + 1);
    let _counted = Counted(count);
    wait.await
}

/// Spawns coroutines in the root scope that share the scene's signals, watches and semaphore. They
/// need no time, so a skip leaves what they do unchanged.
pub fn start_outsiders(executor: &Executor, stage: &Rc<Stage>) {
    let (helper, mut questions) = mpsc::unbounded::<oneshot::Sender<u64>>();
    stage.outside.helper.replace(Some(helper));
    let shared = stage.clone();
    executor.spawn(async move {
        while let Some(answer) = questions.next().await {
            note(&shared, "outsider answers");
            _ = answer.send(shared.count() as u64);
        }
    });
    let shared = stage.clone();
    executor.spawn(async move {
        let mut values = shared.signals[0].subscribe();
        while let Some(value) = values.next().await {
            let _permit = shared.semaphore.acquire().await;
            note(&shared, "outsider has the permit");
            shared.signals[1].emit(value);
        }
    });
    let shared = stage.clone();
    executor.spawn(async move {
        for wanted in [true, false].into_iter().cycle() {
            shared.watches[0].until(|&is_on| is_on == wanted).await;
            note(&shared, "outsider copies the watch");
            shared.watches[1].set(wanted);
        }
    });
}

/// An outsider's own clock stands still during a skip, so only its place in the order is compared.
fn note(stage: &Stage, what: &'static str) {
    stage.record(Effect {
        script: u32::MAX,
        what,
        value: 0,
        clock: None,
    });
}
