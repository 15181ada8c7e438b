use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
pub use std::time::Duration;

pub use bevy_app::prelude::*;
pub use bevy_corotick::prelude::*;
pub use bevy_ecs::entity_disabling::Disabled;
pub use bevy_ecs::prelude::*;
pub use bevy_time::prelude::*;
pub use bevy_time::{TimePlugin, TimeUpdateStrategy};

pub const FRAME: Duration = Duration::from_nanos(16_666_667);
pub const STEP: Duration = Duration::from_micros(15_625);
pub const CLOCKS: [Clock; 3] = [Clock::Virtual, Clock::Real, Clock::Fixed];
pub const NOTHING: [&str; 0] = [];

thread_local! {
    static NOTES: RefCell<Vec<String>> = RefCell::default();
    static ERRORS: RefCell<Vec<BevyError>> = RefCell::default();
    static LOGS: RefCell<Vec<String>> = RefCell::default();
}

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("bevy_corotick")
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            LOGS.with_borrow_mut(|logs| logs.push(record.args().to_string()));
        }
    }

    fn flush(&self) {}
}

/// What the plugin has logged on this thread since the last call.
pub fn logs() -> Vec<String> {
    LOGS.take()
}

/// How a message names `line` of the caller's file.
#[track_caller]
pub fn here(line: u32) -> String {
    format!("{}:{line}:", panic::Location::caller().file())
}

pub fn note(what: impl ToString) {
    NOTES.with_borrow_mut(|notes| notes.push(what.to_string()));
}

/// What was noted since the last call.
pub fn notes() -> Vec<String> {
    NOTES.take()
}

/// What the error handler got since the last call.
pub fn errors() -> Vec<BevyError> {
    ERRORS.take()
}

/// Checks that the error handler got one error since the last call, with all these parts.
#[track_caller]
pub fn one_error(parts: &[&str]) -> BevyError {
    let mut errors = errors();
    assert_eq!(errors.len(), 1, "{errors:?}");
    let text = errors[0].to_string();
    for part in parts {
        assert!(text.contains(part), "no `{part}` in: {text}");
    }
    errors.remove(0)
}

/// An app whose error handler is Bevy's default, so that any failure fails the test. It has had its
/// first update, which takes no time.
pub fn app() -> App {
    app_with(|_| {})
}

/// An app that goes on after errors, and keeps them for [`errors`].
pub fn lenient_app() -> App {
    app_with(|app| {
        app.set_error_handler(|error, _| ERRORS.with_borrow_mut(|errors| errors.push(error)));
    })
}

pub fn app_with(set_up: impl FnOnce(&mut App)) -> App {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
    let mut app = App::new();
    app.add_plugins((TimePlugin, CorotickPlugin));
    app.set_dt(FRAME);
    set_up(&mut app);
    app.update();
    app
}

pub trait TestApp {
    fn set_dt(&mut self, dt: Duration);
    fn frames(&mut self, count: u32);
    fn spawn(&mut self, bundle: impl Bundle) -> Entity;
    fn entity(&mut self, entity: Entity) -> EntityWorldMut<'_>;
    fn game_time(&mut self) -> Mut<'_, Time<Virtual>>;
    fn coroutines(&self) -> usize;
    fn entities(&self) -> u32;

    /// Starts a script on the virtual clock, and runs its first frame.
    #[track_caller]
    fn start(&mut self, script: impl Future<Output: ScriptOutput> + 'static) -> ScriptHandle;

    /// How many frames it takes until something is noted.
    #[track_caller]
    fn frames_to_note(&mut self) -> u32 {
        let has_note = |_: &u32| {
            self.frames(1);
            !notes().is_empty()
        };
        (1..1000).find(has_note).expect("nothing was noted")
    }
}

impl TestApp for App {
    fn set_dt(&mut self, dt: Duration) {
        self.insert_resource(TimeUpdateStrategy::ManualDuration(dt));
    }

    fn frames(&mut self, count: u32) {
        (0..count).for_each(|_| self.update());
    }

    fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world_mut().spawn(bundle).id()
    }

    fn entity(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        self.world_mut().entity_mut(entity)
    }

    fn game_time(&mut self) -> Mut<'_, Time<Virtual>> {
        self.world_mut().resource_mut()
    }

    fn coroutines(&self) -> usize {
        snapshot(self.world()).coroutines().len()
    }

    fn entities(&self) -> u32 {
        self.world().entities().count_spawned()
    }

    fn start(&mut self, script: impl Future<Output: ScriptOutput> + 'static) -> ScriptHandle {
        let handle = self.world_mut().run_script(|| script);
        self.update();
        handle
    }
}

/// Notes `what` in every frame.
pub async fn chatter(what: &str) {
    loop {
        note(what);
        next_frame().await;
    }
}

/// Sleeps for ever, and notes `what` when it is cancelled.
pub async fn guarded(what: &'static str) {
    let _guard = on_exit(move |_: &mut World| note(what));
    wait_seconds(f32::INFINITY).await;
}

/// Notes `what` after a second.
pub async fn alarm(what: &str) {
    wait_seconds(1.0).await;
    note(what);
}

/// Notes each value, and then the end.
pub async fn note_all<T: Clone + std::fmt::Debug>(mut stream: ScriptStream<T>) {
    while let Some(value) = stream.next().await {
        note(format!("{value:?}"));
    }
    note("end");
}

#[track_caller]
pub fn panic_text<R>(f: impl FnOnce() -> R) -> String {
    let payload = panic::catch_unwind(AssertUnwindSafe(f)).err();
    *payload.expect("it should panic").downcast().unwrap()
}
