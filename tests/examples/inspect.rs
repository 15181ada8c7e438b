#[path = "../../examples/inspect/level.rs"]
mod level;
#[path = "../../examples/inspect/report.rs"]
mod report;

use corotick::Executor;

fn ten_seconds_in() -> (Executor, level::Level) {
    let mut executor = Executor::new();
    let mut level = level::start(&executor);
    for _ in 0..20 {
        executor.tick_with(0.5, &mut level);
    }
    (executor, level)
}

#[test]
fn the_snapshot_gives_away_all_four_bugs() {
    let (executor, _level) = ten_seconds_in();
    let snapshot = executor.snapshot();
    let [stuck, deadlock, permit, runaway] = report::findings(&snapshot).try_into().unwrap();

    let place_of = |code| {
        let mut source = include_str!("../../examples/inspect/level.rs").lines();
        format!(
            "level.rs:{}:",
            source.position(|it| it.contains(code)).unwrap() + 1
        )
    };
    assert!(stuck.starts_with("stuck? the gate "), "{stuck}");
    assert!(stuck.contains(&place_of("lever.wait()")), "{stuck}");
    assert!(permit.starts_with("deadlock: the quest "), "{permit}");
    assert!(permit.contains(&place_of("_whole_talk")), "{permit}");
    assert_eq!(
        deadlock,
        "deadlock: the left guard and the right guard join each other"
    );
    assert_eq!(runaway, "runaway: the echo hit the resume limit");
    assert!(snapshot.to_string().lines().count() < 15, "{snapshot}");
}

#[test]
fn the_remedies_leave_only_the_torches_and_the_music() {
    let (mut executor, mut level) = ten_seconds_in();
    level.lever.emit(());
    level.guards[0].cancel();
    level.quest.cancel();
    level.echo.cancel();
    executor.tick_with(0.5, &mut level);
    executor.tick_with(2.0, &mut level);
    assert_eq!(report::findings(&executor.snapshot()), [""; 0]);
    assert_eq!(executor.len(), 501);
}
