//! Scenes that depend on the game around them end the same way, watched or skipped.

use corotick::*;
use futures::{FutureExt, StreamExt};

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Viewing {
    Watched,
    Skipped,
    SkippedWithEngine,
}

use Viewing::*;

const VIEWINGS: [Viewing; 3] = [Watched, Skipped, SkippedWithEngine];

#[derive(Default)]
struct Game {
    /// How many seconds the hero has been moved for.
    walked: f64,
    /// Whatever the test counts.
    count: u32,
}

fn move_actors(game: &mut Game, dt: f32) {
    game.walked += f64::from(dt);
}

fn count() {
    with(|game: &mut Game| game.count += 1);
}

/// A game with default settings, and one scene.
struct Host {
    scene: Scope,
    executor: Executor,
    game: Game,
    dt: f32,
}

impl Host {
    fn at(hertz: f32) -> Self {
        let executor = start();
        Self {
            scene: executor.new_scope(),
            executor,
            game: Game::default(),
            dt: 1.0 / hertz,
        }
    }

    /// Starts `script` in the scene, and presses the skip key unless the scene is to be watched.
    fn begin<T: 'static>(
        &mut self,
        viewing: Viewing,
        script: impl Future<Output = T> + 'static,
    ) -> Handle<T> {
        let handle = self.scene.spawn(script);
        self.executor.flush_with(&mut self.game);
        view(&self.scene, viewing);
        handle
    }

    fn tick(&mut self) {
        move_actors(&mut self.game, self.dt);
        self.executor.tick_with(self.dt, &mut self.game);
    }

    /// Ticks until the scene is over. Returns the number of ticks since the game began.
    fn finish(&mut self) -> u64 {
        while !self.scene.is_empty() {
            let snapshot = || self.executor.snapshot();
            assert!(self.executor.frame() < 10_000, "{}", snapshot());
            self.tick();
        }
        self.executor.frame()
    }
}

fn view(scene: &Scope, viewing: Viewing) {
    match viewing {
        Watched => {}
        Skipped => scene.skip(),
        SkippedWithEngine => scene.skip_with(move_actors),
    }
}

/// Counts once every `secs`, in a child scope of the caller's.
fn ambient_counter(secs: f32) -> Scope {
    let ambient = new_scope();
    ambient.spawn(interval(secs).for_each(async |_| count()));
    ambient
}

#[test]
fn poison_takes_two_points_while_an_actor_walks_for_two_and_a_half_seconds() {
    for (viewing, ticks) in [(Watched, 150), (Skipped, 150), (SkippedWithEngine, 1)] {
        let mut host = Host::at(60.0);
        host.begin(viewing, async {
            let _poison = ambient_counter(1.0);
            wait_until(|| with(|game: &mut Game| game.walked >= 2.5)).await;
        });
        assert_eq!(host.finish(), ticks, "{viewing:?}");
        assert_eq!((host.game.count, host.scene.frame()), (2, 150));
    }
}

#[test]
fn an_hourly_loop_does_not_run_while_the_scene_waits_for_a_key() {
    for (viewing, ticks) in [(Watched, 161), (Skipped, 101), (SkippedWithEngine, 101)] {
        let (mut host, key) = (Host::at(60.0), Signal::new());
        let pressed = key.wait();
        host.begin(viewing, async {
            let _chimes = ambient_counter(3_600.0);
            pressed.await;
            wait_seconds(1.0).await;
        });
        (0..100).for_each(|_| host.tick());
        assert_eq!(host.scene.now(), host.executor.now());
        key.emit(());
        assert_eq!(host.finish(), ticks, "{viewing:?}");
        assert_eq!((host.game.count, host.scene.frame()), (0, 161));
    }
}

#[test]
fn a_helper_outside_that_answers_at_once_beats_a_timeout() {
    for viewing in VIEWINGS {
        let mut host = Host::at(60.0);
        let outside = host.executor.spawner();
        let script = host.begin(viewing, async move {
            wait_seconds(1.0).await;
            timeout(30.0, outside.spawn(async { 7 })).await
        });
        host.finish();
        assert_eq!((output(script), host.scene.frame()), (Ok(Ok(7)), 60));
    }
}

#[test]
fn a_permit_that_a_script_outside_gives_back_when_asked_beats_a_timeout() {
    for viewing in VIEWINGS {
        let (mut host, text_box, make_way) = (Host::at(60.0), Semaphore::new(1), Signal::new());
        let permit = text_box.try_acquire().unwrap();
        host.executor.spawn(make_way.wait().map(|_| drop(permit)));
        let script = host.begin(viewing, async move {
            wait_seconds(1.0).await;
            make_way.emit(());
            timeout(30.0, text_box.acquire()).await.is_ok()
        });
        host.finish();
        assert_eq!((output(script), host.scene.frame()), (true, 60));
    }
}

#[test]
fn a_permit_that_another_skipped_scene_holds_beats_a_timeout() {
    for viewing in VIEWINGS {
        let (mut host, text_box) = (Host::at(60.0), Semaphore::new(1));
        let (other, permit) = (host.executor.new_scope(), text_box.try_acquire().unwrap());
        other.spawn(wait_seconds(5.0).map(|()| drop(permit)));
        let script = host.begin(viewing, timeout(30.0, text_box.acquire()));
        view(&other, viewing);
        host.finish();
        assert_eq!((output(script).is_ok(), host.scene.frame()), (true, 300));
    }
}

#[test]
fn an_answer_that_needs_the_games_time_beats_a_timeout_only_under_poll_every_frame() {
    for viewing in VIEWINGS {
        for is_polled in [false, true] {
            let mut host = Host::at(60.0);
            let helper = host.executor.spawn(wait_seconds(1.0));
            let answer = match is_polled {
                true => poll_every_frame(helper).left_future(),
                false => helper.right_future(),
            };
            let script = host.begin(viewing, timeout(30.0, answer));
            host.finish();
            let is_in_time = is_polled || viewing == Watched;
            assert_eq!(output(script).is_ok(), is_in_time, "{viewing:?}");
        }
    }
}

#[test]
fn a_child_that_the_scene_fast_forwards_by_eight_hours_counts_480_minutes() {
    for viewing in VIEWINGS {
        let mut host = Host::at(60.0);
        host.begin(viewing, async {
            let night = ambient_counter(60.0);
            wait_seconds(1.0).await;
            night.fast_forward(8.0 * 3_600.0);
            wait_seconds(2.0).await;
        });
        host.finish();
        assert_eq!((host.game.count, host.scene.frame()), (480, 180));
    }
}

#[test]
fn a_door_that_one_scene_opens_at_ten_seconds_and_another_shuts_at_one_is_open() {
    for viewing in VIEWINGS {
        let mut host = Host::at(60.0);
        let other = host.executor.new_scope();
        other.spawn(say_frame_after(wait_seconds(1.0), "shut"));
        host.begin(viewing, say_frame_after(wait_seconds(10.0), "open"));
        view(&other, viewing);
        host.finish();
        assert_trace("shut@60 open@600");
    }
}

#[test]
fn one_unit_a_frame_for_two_seconds_at_thirty_hertz_is_61_units() {
    for (viewing, ticks) in [(Watched, 60), (Skipped, 1), (SkippedWithEngine, 1)] {
        let mut host = Host::at(30.0);
        host.begin(viewing, tween(2.0, |_| count()));
        assert_eq!((host.finish(), host.game.count), (ticks, 61));
    }
}

#[test]
fn a_skip_passes_lines_that_wait_for_a_click_unless_the_scene_is_skipping() {
    for viewing in VIEWINGS {
        let (mut host, click) = (Host::at(60.0), Signal::new());
        let clicks = click.clone();
        host.begin(viewing, async move {
            for _line in 0..3 {
                let is_skipping = wait_until(|| current_scope().is_skipping());
                unless(is_skipping, clicks.wait()).await;
                count();
                wait_seconds(1.0).await;
            }
        });
        if viewing == Watched {
            (host.executor).spawn(interval(2.0).for_each(move |_| {
                click.emit(());
                async {}
            }));
        }
        let ticks = if viewing == Watched { 421 } else { 1 };
        assert_eq!((host.finish(), host.game.count), (ticks, 3));
    }
}
