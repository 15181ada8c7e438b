//! Whole nanoseconds, the millionth, and waits that take exactly their length.

use std::time::Duration;

use corotick::*;

use crate::support::*;

const RATES: [u64; 18] = [
    24, 25, 30, 48, 50, 60, 72, 75, 90, 100, 120, 128, 144, 165, 240, 360, 500, 1_000,
];
const THIRTY_DAYS: Duration = Duration::from_secs(30 * 24 * 3_600);

/// The three ways to write a length of time.
#[derive(Clone, Copy, Debug)]
enum Unit {
    F32,
    F64,
    Duration,
}

const UNITS: [Unit; 3] = [Unit::F32, Unit::F64, Unit::Duration];

/// Calls `$call` with the length of `$frames` frames at `$rate` Hz, written in `$unit`.
macro_rules! with_length {
    ($unit:expr, $frames:expr, $rate:expr, $call:expr) => {
        match $unit {
            Unit::F32 => $call($frames as f32 / $rate as f32),
            Unit::F64 => $call($frames as f64 / $rate as f64),
            Unit::Duration => $call(Duration::from_nanos(
                ($frames * 1_000_000_000 + $rate / 2) / $rate,
            )),
        }
    };
}

/// Checks waits of each of the ascending `lengths`, in frames, in every unit.
fn assert_exact(rate: u64, dt_unit: Unit, age: Duration, lengths: &[u64]) {
    let mut executor = start();
    executor.tick(age);
    let tick = |executor: &mut Executor| with_length!(dt_unit, 1, rate, |dt| executor.tick(dt));
    tick(&mut executor);
    let step = executor.now() - age;
    for &frames in lengths {
        for unit in UNITS {
            executor.spawn(with_length!(unit, frames, rate, wait_seconds));
        }
    }
    executor.flush();
    let mut elapsed = 0;
    for &frames in lengths {
        // The clock is a plain sum, so one long tick stands for all the quiet ones.
        let early = executor.tick(step * (frames - 1 - elapsed) as u32).finished;
        let on_time = tick(&mut executor).finished;
        assert_eq!(
            (early, on_time),
            (0, UNITS.len()),
            "{frames} frames at {rate} Hz, dt as {dt_unit:?}, after {age:?}"
        );
        elapsed = frames;
    }
}

fn sweep(age: Duration) {
    for rate in RATES {
        let mut lengths: Vec<u64> = (1..=60).chain(scattered(40, 600 * rate)).collect();
        lengths.extend([1, 10, 60, 300, 600].map(|seconds| seconds * rate));
        lengths.sort_unstable();
        lengths.dedup();
        for dt_unit in UNITS {
            assert_exact(rate, dt_unit, age, &lengths);
        }
    }
}

#[test]
fn a_wait_of_n_frames_length_takes_n_ticks_at_common_rates_in_any_unit() {
    sweep(Duration::ZERO);
}

#[test]
fn waits_are_as_exact_after_thirty_days() {
    sweep(THIRTY_DAYS);
}

#[test]
fn one_second_and_ten_minutes_are_exact_at_every_whole_rate() {
    for rate in 24..=1_000 {
        for dt_unit in UNITS {
            assert_exact(rate, dt_unit, Duration::ZERO, &[rate, 600 * rate]);
        }
    }
}

#[test]
fn one_second_at_sixty_hertz_takes_sixty_frames() {
    assert_eq!(ticks_to_end(1.0_f32 / 60.0, wait_seconds(1.0_f32)), 60);
    assert_eq!(ticks_to_end(1.0_f64 / 60.0, wait_seconds(1.0_f64)), 60);
}

#[test]
fn five_minutes_at_sixty_hertz_take_eighteen_thousand_frames() {
    assert_eq!(ticks_to_end(1.0_f32 / 60.0, wait_seconds(300.0)), 18_000);
    assert_eq!(ticks_to_end(1.0_f64 / 60.0, wait_seconds(300.0)), 18_000);
}

#[test]
fn a_wait_is_shortened_by_exactly_one_millionth() {
    for (length, deadline) in [(999_999, 999_999), (1_000_000_000, 999_999_000)] {
        let mut executor = start();
        executor.spawn(wait_seconds(Duration::from_nanos(length)));
        executor.flush();
        assert_eq!(executor.tick(Duration::from_nanos(deadline - 1)).resumed, 0);
        assert_eq!(executor.tick(Duration::from_nanos(1)).finished, 1);
    }
}

#[test]
fn a_step_is_rounded_to_the_nearest_nanosecond_or_up_at_a_whole_rate() {
    for (dt, nanos) in [
        (1.0 / 60.0, 16_666_667),
        (1.0 / 30.0, 33_333_334),
        (1.0 / 499.0, 2_004_009),
        (1.0 / 501.0, 1_996_008),
        (1.0 / 503.0, 1_988_072),
        (1.0 / 504.0, 1_984_127),
        (1.0 / 510.0, 1_960_784),
        (0.033_333_333_3, 33_333_333),
        (2.0 / 3.0, 666_666_667),
        (4e-10, 0),
    ] {
        let mut executor = start();
        tick_times(&mut executor, 1_000, dt);
        assert_eq!(executor.now(), Duration::from_nanos(nanos * 1_000));
    }
}

#[test]
fn a_huge_step_is_not_clamped_and_costs_no_precision() {
    let mut executor = start();
    executor.tick(THIRTY_DAYS.as_secs_f64() * 1_000.0);
    executor.tick(1e-9);
    assert_eq!(
        executor.now(),
        THIRTY_DAYS * 1_000 + Duration::from_nanos(1)
    );
}

#[test]
#[expect(clippy::needless_borrows_for_generic_args)]
fn references_count_as_seconds() {
    assert_eq!(ticks_to_end(&0.5_f32, wait_seconds(&1.0_f64)), 2);
    assert_eq!(ticks_to_end(&0.5_f64, wait_seconds(&ms(1_000))), 2);
    assert_eq!(ticks_to_end(&DT, wait_seconds(&1.0_f32)), 100);
}

#[test]
fn a_sleeper_is_never_polled_before_it_is_due_whatever_the_step() {
    let mut executor = start();
    let lengths = (0..62).map(|power| 3 << power);
    for length in lengths.clone() {
        executor.spawn(wait_seconds(Duration::from_nanos(length)));
    }
    executor.spawn(wait_frames(1_000));
    executor.flush();
    for length in lengths {
        let deadline = deadline_of(Duration::from_nanos(length));
        let gap = deadline - executor.now();
        assert_eq!(executor.tick(gap / 2).resumed, 0);
        let rest = deadline - executor.now() - Duration::from_nanos(1);
        assert_eq!(executor.tick(rest).resumed, 0);
        assert_eq!(counts(executor.tick(1e-9)), (1, 1, 0));
    }
}

#[test]
fn timers_keep_their_order_in_a_tick_of_centuries() {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3_600);
    let mut executor = start();
    for years in [400, 1, 200, 100, 300, 150] {
        executor.spawn(say_after(wait_seconds(YEAR * years), years));
    }
    executor.flush();
    executor.tick(YEAR * 500);
    assert_trace("1 100 150 200 300 400");
}
