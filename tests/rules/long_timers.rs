//! Timers of over ten minutes, and rhythms that last for days.
//!
//! A clock is the plain sum of its steps. So in these tests one long tick stands for many quiet frames.

use std::time::Duration;

use corotick::*;
use futures::{FutureExt, StreamExt};

use crate::support::*;

const NANOSECOND: Duration = Duration::from_nanos(1);
const TEN_MINUTES: Duration = Duration::from_secs(600);
const DAY: u32 = 86_400;

/// A game at a fixed rate.
struct Game {
    executor: Executor,
    tick: Box<dyn Fn(&mut Executor) -> TickReport>,
    step: Duration,
    /// How many frames have passed, those that long ticks stand for included.
    frame: u32,
}

impl Game {
    fn new(dt: impl Seconds + Copy + 'static) -> Self {
        let mut probe = Executor::new();
        probe.tick(dt);
        Self {
            executor: start(),
            tick: Box::new(move |executor| executor.tick(dt)),
            step: probe.now(),
            frame: 0,
        }
    }

    /// Checks that the game's one coroutine is resumed in `frame`, and not in the frame before.
    /// Returns how many resumes there were before those two frames.
    #[track_caller]
    fn assert_resume_in(&mut self, frame: u32) -> usize {
        self.executor.flush();
        let earlier = self.executor.tick(self.step * (frame - 2 - self.frame));
        let resumes = [(); 2].map(|()| (self.tick)(&mut self.executor).resumed);
        assert_eq!(resumes, [0, 1], "frame {frame}, step {:?}", self.step);
        self.frame = frame;
        earlier.resumed
    }
}

/// Calls `check` with each rate that is exact for a day, and with a new game for each type of float.
fn at_each_whole_rate(check: impl Fn(u32, Game)) {
    for rate in (24..=100).chain([120]) {
        check(rate, Game::new(1.0 / rate as f32));
        check(rate, Game::new(1.0 / f64::from(rate)));
    }
}

#[test]
fn a_wait_of_a_day_at_sixty_hertz_takes_5_184_000_frames() {
    let mut game = Game::new(1.0_f32 / 60.0);
    game.executor.spawn(wait_seconds(86_400.0));
    assert_eq!(game.assert_resume_in(5_184_000), 0);
}

#[test]
fn a_beat_a_second_on_exact_steps_of_20_ms_is_exact_past_beat_20_000_and_after_a_year() {
    let mut game = Game::new(ms(20));
    let beats = interval(ms(1_000)).skip_missed();
    game.executor.spawn(beats.for_each(async |_| ()));
    for beat in (19_990..20_010).chain([DAY, 365 * DAY]) {
        game.assert_resume_in(beat * 50);
    }
}

#[test]
fn an_interval_of_twenty_minutes_sees_each_day_of_the_game_once() {
    let mut game = Game::new(1.0_f32 / 60.0);
    let note_day = async |_| log(now().as_secs() / 1_200);
    game.executor.spawn(interval(1200.0).for_each(note_day));
    for day in 1..=72 {
        game.assert_resume_in(day * 1_200 * 60);
        assert_trace(&day.to_string());
    }
}

#[test]
fn a_loop_that_waits_for_the_rest_of_the_day_ends_once_at_each_dawn() {
    let mut game = Game::new(1.0_f32 / 60.0);
    game.executor.spawn(async {
        loop {
            wait_seconds(1_200.0 - now().as_secs_f64() % 1_200.0).await;
            log(now().as_secs() / 1_200);
        }
    });
    for day in 1..=72 {
        game.assert_resume_in(day * 1_200 * 60);
        assert_trace(&day.to_string());
    }
}

#[test]
fn waits_of_up_to_a_day_end_in_their_exact_frame_at_each_whole_rate() {
    at_each_whole_rate(|rate, mut game| {
        let lengths = [1, 599, 600, 601, 3_600, DAY / 2, DAY - 1, DAY];
        for secs in lengths {
            game.executor.spawn(wait_seconds(secs as f32));
        }
        for secs in lengths {
            assert_eq!(game.assert_resume_in(secs * rate), 0);
        }
    });
}

#[test]
fn beats_fall_in_their_exact_frame_for_a_day_at_each_whole_rate() {
    at_each_whole_rate(|rate, mut game| {
        let beats = interval(1.0).skip_missed();
        game.executor.spawn(beats.for_each(async |_| ()));
        for beat in [1, 600, 601, 602, 20_000, DAY / 2, DAY - 1, DAY] {
            game.assert_resume_in(beat * rate);
        }
    });
}

#[test]
fn a_timeline_of_short_and_long_waits_is_exact_for_a_day_at_each_whole_rate() {
    const LENGTHS: [u32; 4] = [1, 600, 3_000, 7_199];
    let lengths = || LENGTHS.into_iter().cycle().take(32);
    at_each_whole_rate(|rate, mut game| {
        game.executor.spawn(async move {
            let mut song = timeline();
            for secs in lengths() {
                song.wait(secs as f32).await;
            }
        });
        for secs in lengths() {
            assert_eq!(game.assert_resume_in(game.frame + secs * rate), 0);
        }
        assert_eq!(game.frame, DAY * rate);
    });
}

#[test]
fn a_float_dt_at_a_whole_rate_up_to_500_is_rounded_up_and_now_is_the_sum_of_the_steps() {
    for rate in 1..=500_u32 {
        let mut executor = start();
        tick_times(&mut executor, 2, 1.0 / rate as f32);
        tick_times(&mut executor, 3, 1.0 / f64::from(rate));
        let step = 1_000_000_000_u128.div_ceil(rate.into());
        assert_eq!(executor.now().as_nanos(), 5 * step, "{rate} Hz");
    }
}

/// Checks that `script`, which begins at time 0, ends when the time is `end`, to the nanosecond.
#[track_caller]
fn assert_ends_at(end: Duration, script: impl Future + 'static) {
    let mut executor = start();
    executor.spawn(script);
    executor.flush();
    assert_eq!(executor.tick(end - NANOSECOND).finished, 0, "it is early");
    assert_eq!(executor.tick(NANOSECOND).finished, 1, "it is late");
}

#[test]
fn each_kind_of_timer_loses_a_millionth_at_ten_minutes_and_nothing_above() {
    let longer = TEN_MINUTES + NANOSECOND;
    let shortened = TEN_MINUTES - Duration::from_micros(600);
    for (length, end) in [(TEN_MINUTES, shortened), (longer, longer)] {
        assert_ends_at(end, wait_seconds(length));
        assert_ends_at(end, wait_real_seconds(length));
        assert_ends_at(end, timeout(length, hold(())));
        assert_ends_at(end, tween(length, drop));
        assert_ends_at(end, interval(length).into_future());
        assert_ends_at(end, async move { timeline().wait(length).await });
        assert_ends_at(end, async move { timeline().tween(length, drop).await });
    }
}

#[test]
fn on_a_timeline_or_an_interval_the_millionth_stops_growing_at_600_microseconds() {
    for (minutes, early) in [(5, 300), (10, 600), (11, 600), (1_000, 600)] {
        let end = ms(60_000) * minutes - Duration::from_micros(early);
        assert_ends_at(end, interval(60.0).take(minutes as usize).count());
        assert_ends_at(end, async move {
            let mut song = timeline();
            for _ in 0..minutes {
                song.wait(60.0).await;
            }
        });
    }
}

#[test]
fn a_long_tween_gives_one_only_at_its_end() {
    for length in [TEN_MINUTES + NANOSECOND, ms(1_000) * DAY] {
        let note = |share: f32| log(share == 1.0);
        let on_timeline = async move { _ = timeline().tween(length, note).await };
        for script in [tween(length, note).boxed_local(), on_timeline.boxed_local()] {
            let mut executor = start();
            executor.spawn(script);
            executor.flush();
            for dt in [length - ms(1), ms(1) - NANOSECOND, NANOSECOND] {
                executor.tick(dt);
            }
            assert_trace("false false false true");
        }
    }
}

#[test]
fn a_long_length_that_its_float_overstates_takes_one_more_frame_and_a_duration_does_not() {
    let waits = [wait_seconds(ms(700_200)), wait_seconds(700.2_f32)];
    for (wait, frame) in waits.into_iter().zip([35_010, 35_011]) {
        let mut game = Game::new(ms(20));
        game.executor.spawn(wait);
        assert_eq!(game.assert_resume_in(frame), 0);
    }
}

#[test]
fn a_long_tween_on_a_timeline_begins_at_0_after_a_shorter_wait() {
    let mut executor = start();
    let mut shares = executor.spawn(async {
        let (mut line, mut shares) = (timeline(), Vec::new());
        line.wait(TEN_MINUTES).await;
        line.tween(TEN_MINUTES * 2, |share| shares.push(share))
            .await;
        shares
    });
    executor.flush();
    for _ in 0..3 {
        executor.tick(TEN_MINUTES);
    }
    assert_eq!(shares.try_take(), Some(Ok(vec![0.0, 0.5, 1.0])));
}
