//! A long journal is reported, and its script goes on.

use corotick::{next_frame, wait_frames};

use crate::support::*;

fn is_marked(play: &Play) -> bool {
    let snapshot = play.scripts.snapshot();
    let is_marked = snapshot.scopes().iter().any(|it| it.has_long_journal());
    assert_eq!(snapshot.to_string().contains("journal is long"), is_marked);
    is_marked
}

#[test]
fn each_state_is_counted_once_as_it_passes_64_kib_and_is_marked_until_it_returns() {
    let games = Play::plain_and_loaded(async |act, cx| {
        for _ in 0..10 {
            cx.record(|_| "x".repeat(10_000)).await;
            next_frame().await;
        }
        Some(act)
    });
    for mut play in games {
        let id = play.start();
        for tick in 0..20 {
            // The seventh record of a state takes its journal past 65,536 bytes.
            assert_eq!(play.tick().long_journals, usize::from(tick % 10 == 6));
            assert_eq!(is_marked(&play), tick % 10 >= 6);
            assert_eq!(is_marked(&play), play.scripts.journal_len(id) > 65_536);
        }
    }
}

#[test]
fn a_script_with_a_journal_of_over_16_mib_goes_on_saves_and_loads() {
    let mut play = Play::of(async |_, cx| {
        let mut total = 0;
        for _ in 0..17 {
            total += cx.record(|_| "x".repeat(1 << 20)).await.len();
            next_frame().await;
        }
        wait_frames(3).await;
        say(cx, total >> 20);
        None
    });
    let id = play.start();
    play.hear(19);
    assert!(play.scripts.journal_len(id) > 17 << 20);
    play.reload();
    assert!(is_marked(&play));
    assert_eq!(play.hear(2), ["17"]);
}

#[test]
#[ignore = "for `.ci/long saves`"]
fn long_form_of_a_script_that_records_50_positions_a_frame_for_ten_minutes() {
    let mut play = Play::of(async |_, cx| {
        loop {
            for _ in 0..50 {
                cx.record(|stage| [stage.number as f32; 3]).await;
            }
            cx.with(|stage| stage.number += 1);
            next_frame().await;
        }
    });
    let id = play.start();
    let counted: usize = (0..36_000).map(|_| play.tick().long_journals).sum();
    assert!(play.scripts.journal_len(id) > 16 << 20);
    play.reload();
    play.tick();
    assert_eq!((counted, play.stage.number), (1, 36_001));
}
