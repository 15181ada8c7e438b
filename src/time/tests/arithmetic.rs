//! Clock arithmetic and the conversion of seconds, against their definitions.

use std::time::Duration;

use super::Random;
use crate::time::*;

#[test]
fn scaled_time_is_the_floor_of_the_exact_sum() {
    let mut random = Random(11);
    let (mut formula, mut parent) = (ClockFormula::DIRECT, Reading::default());
    let (mut exact, mut frames) = (0_u128, 0);
    for _ in 0..5000 {
        // The scale is in 1,024ths, which an `f32` holds exactly.
        let (scale, paused) = (
            [0, 1024, random.below(4096)][random.below(3) as usize],
            random.below(5) == 0,
        );
        formula = formula.shifted(parent, scale as f32 / 1024.0, paused);
        assert_eq!(
            (formula.scale(), formula.is_stopped()),
            (scale as f32 / 1024.0, paused)
        );
        if !paused {
            assert_eq!(formula.parent_time(formula.time(parent.now)), parent.now);
        }
        assert_eq!(formula.parent_time(NEVER), NEVER);
        let before = (exact / 1024) as u64;
        let delta = random.sized(36);
        parent = Reading {
            now: parent.now + delta,
            delta,
            frame: parent.frame + 1,
        };
        if !paused {
            exact += u128::from(delta * scale);
            frames += 1;
        }
        let now = (exact / 1024) as u64;
        assert_eq!(
            formula.read(parent),
            Reading {
                now,
                delta: now - before,
                frame: frames
            }
        );

        let deadline = now + 1 + random.sized(40);
        let due = formula.parent_time(deadline);
        if paused || scale == 0 {
            assert_eq!(due, NEVER);
        } else {
            assert!(formula.time(due) >= deadline && formula.time(due - 1) < deadline);
        }
        assert_eq!(
            formula.parent_frame(frames + 3),
            if paused { NEVER } else { parent.frame + 3 }
        );
    }
}

#[test]
fn the_longest_ended_wait_is_the_inverse_of_a_deadline() {
    let mut random = Random(13);
    let edges = [0, 999_998, 999_999, 1_000_000, 1_999_997, 1_999_998];
    for elapsed in edges.into_iter().chain((0..1000).map(|_| random.sized(62))) {
        let length = with_a_millionth(elapsed);
        assert!(less_a_millionth(length) <= elapsed && less_a_millionth(length + 1) > elapsed);
    }
}

#[test]
fn a_scaled_clock_stops_short_of_the_deadline_that_never_comes() {
    let formula = ClockFormula::DIRECT.shifted(Reading::default(), f32::MAX, false);
    let (now, delta, frame) = (1 << 40, 1 << 40, 1);
    assert_eq!(
        formula.read(Reading { now, delta, frame }).now,
        u64::MAX - 1
    );
}

#[test]
fn a_wait_is_a_millionth_short_and_an_endless_one_never_ends() {
    assert_eq!(less_a_millionth(3_000_000), 2_999_997);
    assert_eq!(crate::wait::shortened(NEVER), NEVER);
    assert_eq!(with_a_millionth(END_OF_TIME), NEVER - 1);
}

#[test]
fn a_dt_is_rounded_to_the_nearest_nanosecond_and_kept_as_given() {
    let quarter = Some((250_000_000, 0.25));
    assert_eq!(dt_of(0.25_f32), quarter);
    assert_eq!(dt_of(0.25_f64), quarter);
    assert_eq!(dt_of(Duration::from_millis(250)), quarter);
    assert_eq!([0.25_f32].iter().map(dt_of).next(), Some(quarter));
    assert_eq!(as_f32(250_000_000), 0.25);
    assert_eq!([1.4e-9, 1.6e-9].map(|secs| length_of(secs, "wait")), [1, 2]);
    // This is 976,562.5 ns exactly.
    assert_eq!(length_of(1.0 / 1024.0, "wait"), 976_563);
}

#[test]
fn a_length_beyond_the_precision_of_a_float_is_still_exact() {
    let secs = f64::from(1 << 30) + 1.0 / 512.0;
    assert_eq!(length_of(secs, "wait"), 1_073_741_824_001_953_125);
}

#[test]
fn a_negative_length_is_zero_a_huge_one_is_endless_and_neither_is_a_dt() {
    for (secs, length) in [(-1e-12, 0), (1e11, NEVER), (f64::INFINITY, NEVER)] {
        assert_eq!((length_of(secs, "wait"), dt_of(secs)), (length, None));
    }
}

#[test]
fn a_scale_is_applied_as_exactly_as_a_wider_float_gives_it() {
    let mut random = Random(17);
    let edges = [
        0.0,
        -0.0,
        f32::MIN_POSITIVE / 2.0,
        1e-19,
        1.8e19,
        1.9e19,
        f32::MAX,
    ];
    let scales = (0..2_000).map(|_| f32::from_bits(random.sized(31) as u32 % f32::MAX.to_bits()));
    for scale in edges.into_iter().chain(scales) {
        let formula = ClockFormula::DIRECT.shifted(Reading::default(), scale, false);
        let fixed = (f64::from(scale) * 2_f64.powi(64)) as u128;
        let advance = formula.advance(1, (1, 0.0));
        let expected = ((fixed >> 64) as u64, fixed as u64);
        assert_eq!((advance.elapsed, advance.carry), expected, "{scale:e}");
    }
}

#[test]
fn a_detached_formula_goes_on_below_a_parent_that_starts_from_zero() {
    let at = |now, delta, frame| Reading { now, delta, frame };
    let formula = ClockFormula::DIRECT.detached(at(100, 10, 7));
    assert_eq!(formula.read(at(5, 5, 1)), at(105, 5, 8));
}
