//! A state whose code each test supplies, and a world that is a log.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use corotick::save::{Cx, LoadError, Save, Saveable, ScriptId, Scripts};
use corotick::{Seconds, TickReport};
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Act {
    First,
    Second,
    Count(u32),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stage {
    pub log: Vec<String>,
    pub number: u32,
}

type Code = Rc<dyn Fn(Act, Cx<Act>) -> LocalBoxFuture<'static, Option<Act>>>;

thread_local! {
    static BUILD: RefCell<Option<(Code, u32)>> = const { RefCell::new(None) };
    static STATES_BEGUN: Cell<u32> = const { Cell::new(0) };
}

/// Stands for building the game with this code.
pub fn build<F>(code: impl Fn(Act, Cx<Act>) -> F + 'static)
where
    F: Future<Output = Option<Act>> + 'static,
{
    BUILD.set(Some((
        Rc::new(move |act, cx| code(act, cx).boxed_local()),
        0,
    )));
}

pub fn set_version(version: u32) {
    BUILD.with_borrow_mut(|build| build.as_mut().unwrap().1 = version);
}

impl Saveable for Act {
    type World = Stage;
    type Event = u32;

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        STATES_BEGUN.set(STATES_BEGUN.get() + 1);
        let code = BUILD.with_borrow(|build| build.clone().unwrap().0);
        code(self, cx).await
    }

    fn version(&self) -> u32 {
        BUILD.with_borrow(|build| build.as_ref().unwrap().1)
    }
}

#[track_caller]
pub fn say(cx: Cx<Act>, line: impl ToString) {
    let line = line.to_string();
    cx.with(|stage| stage.log.push(line.clone()));
}

pub fn say_on_exit(cx: Cx<Act>, line: &'static str) -> corotick::OnExit {
    cx.on_exit(move |stage| stage.log.push(line.into()))
}

/// The id of the script that a game starts after `count` others.
pub fn nth_id(count: u32) -> ScriptId {
    serde_json::from_value(count.into()).unwrap()
}

pub const DT: f32 = 0.125;

#[derive(Default)]
pub struct Play {
    pub scripts: Scripts<Act>,
    pub stage: Stage,
    /// Every script is replayed from a file before each tick and each flush.
    loads_each_time: bool,
}

impl Play {
    pub fn of<F>(code: impl Fn(Act, Cx<Act>) -> F + 'static) -> Self
    where
        F: Future<Output = Option<Act>> + 'static,
    {
        build(code);
        Self::default()
    }

    /// Two games of the same code, for a rule that must hold in both. The second game is loaded from a
    /// file before each tick and each flush.
    pub fn plain_and_loaded<F>(code: impl Fn(Act, Cx<Act>) -> F + 'static) -> [Self; 2]
    where
        F: Future<Output = Option<Act>> + 'static,
    {
        build(code);
        [false, true].map(|loads_each_time| Self {
            loads_each_time,
            ..Self::default()
        })
    }

    pub fn start(&mut self) -> ScriptId {
        self.scripts.start(Act::First)
    }

    pub fn tick(&mut self) -> TickReport {
        self.tick_by(DT)
    }

    pub fn tick_by(&mut self, dt: impl Seconds) -> TickReport {
        self.load_if_asked();
        self.scripts.tick(dt, &mut self.stage)
    }

    pub fn flush(&mut self) -> TickReport {
        self.load_if_asked();
        self.scripts.flush(&mut self.stage)
    }

    fn load_if_asked(&mut self) {
        if self.loads_each_time {
            self.scripts.load(&self.file()).unwrap();
        }
    }

    /// What the scripts say in so many ticks.
    pub fn hear(&mut self, ticks: u32) -> Vec<String> {
        (0..ticks).for_each(|_| _ = self.tick());
        std::mem::take(&mut self.stage.log)
    }

    pub fn bytes(&self) -> Vec<u8> {
        postcard::to_allocvec(&self.scripts.save()).unwrap()
    }

    /// A save that shares nothing with the running scripts.
    pub fn file(&self) -> Save<Act> {
        postcard::from_bytes(&self.bytes()).unwrap()
    }

    /// As if the game had been closed and opened.
    pub fn reload(&mut self) {
        let (save, mut scripts) = (self.file(), Scripts::new());
        scripts.load(&save).unwrap();
        self.scripts = scripts;
    }

    /// Loads `save`, and gives how many scripts were replayed.
    pub fn roll_back(&mut self, save: &Save<Act>) -> u32 {
        let before = STATES_BEGUN.get();
        self.scripts.load(save).unwrap();
        STATES_BEGUN.get() - before
    }

    /// Also checks that the failed load has changed nothing.
    pub fn refuse(&mut self, save: &Save<Act>) -> LoadError {
        let before = self.bytes();
        let error = self.scripts.load(save).unwrap_err();
        assert_eq!(self.bytes(), before);
        error
    }
}

pub const SILENCE: [&str; 0] = [];

pub fn panic_of<R>(f: impl FnOnce() -> R) -> String {
    let payload = catch_unwind(AssertUnwindSafe(f)).err().expect("no panic");
    let text = payload.downcast_ref::<&str>().map(|text| text.to_string());
    text.unwrap_or_else(|| *payload.downcast().unwrap())
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "no {part:?} in {text:?}");
    }
}

pub fn number_from_env(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().expect(name))
}
