//! What saveable scripts cost: in instructions, and in time as a ratio to another time from the same
//! round.

use std::env;
use std::process::Command;

use super::instructions::side_by_side;
use super::table::{Table, figure, verdict, with_commas};
use super::{Options, costs, jobs_of_all_entrants};
use crate::contestants::COROTICK;
use crate::probe::{Job, Probe};
use crate::sampling::{percentile, sample_by, typical_pair};
use crate::workloads::Workload;
use crate::workloads::composed::MOVER;
use crate::workloads::saving::{
    COLD_LOAD, DIAPAUSE, ROLLBACK, ROLLBACK_ALL_TWEENS, ROLLBACK_WIND_UP, SLEEPERS, STRIKE, TICK,
    TICK_ALL_TWEENS, TICK_WIND_UP, file, routines,
};
use crate::{Result, callgrind};

const ROUNDS: usize = 5;

/// A frame of so many plain movers is the unit for a tick and a rollback.
const MOVERS: u64 = 10_000;

/// Each row, with its workload and the most instructions that one unit may take.
const COUNTED: [(&str, &Workload, u64); 5] = [
    (
        "A frame of a `cx.each_frame` that reads `delta()`",
        &routines::EACH_FRAME,
        300,
    ),
    ("A frame of a `cx.tween`", &routines::TWEEN, 250),
    (
        "A check of `cx.until` that finds nothing",
        &routines::UNTIL,
        2_000,
    ),
    (
        "A resume of a loop on `wait_seconds(0.1)`",
        &routines::NAPS,
        4_300,
    ),
    ("A strike of a `brains` enemy", &STRIKE, 22_000),
];

/// Each row, with its workload and the most frames of movers that it may take, if it has such a limit.
const TIMED: [(&str, &Workload, Option<f64>); 6] = [
    ("A tick", &TICK, Some(0.7)),
    (
        "A tick, with the wind-up as a `cx.tween`",
        &TICK_WIND_UP,
        Some(0.6),
    ),
    ("A tick, with the bullets too", &TICK_ALL_TWEENS, None),
    ("A rollback", &ROLLBACK, Some(12.0)),
    (
        "A rollback, with the wind-up as a `cx.tween`",
        &ROLLBACK_WIND_UP,
        Some(10.0),
    ),
    (
        "A rollback, with the bullets too",
        &ROLLBACK_ALL_TWEENS,
        None,
    ),
];

pub fn print_instructions() -> Result<()> {
    let mut table = Table::new(&["Unit", "Workload"], &["Instructions", "At most"]);
    let jobs = COUNTED.map(|(_, workload, _)| Job::new(workload, COROTICK));
    let counts = side_by_side(&jobs, |job| callgrind::count(job, false));
    for ((row, workload, limit), counts) in COUNTED.into_iter().zip(counts) {
        let instructions = counts?.instructions;
        table.push([
            row.into(),
            workload.name.into(),
            figure(instructions),
            verdict(with_commas(limit), instructions <= limit as f64),
        ]);
    }
    table.print("Instructions of 500 saveable scripts, by callgrind.");
    Ok(())
}

pub fn print(options: &Options) -> Result<()> {
    let rounds = options.rounds_or(ROUNDS);
    let mut table = Table::new(
        &["Row"],
        &["Time", COROTICK, "By hand", DIAPAUSE, "At most"],
    );
    let mut push = |row: &str, time: String, figures: &[f64], limit: Option<f64>| {
        let cell = |index| figures.get(index).copied().map(figure).unwrap_or_default();
        let verdict = limit.map(|limit| verdict(limit, figures[0] <= limit));
        table.push([
            row.into(),
            time,
            cell(0),
            cell(1),
            cell(2),
            verdict.unwrap_or_default(),
        ]);
    };

    for (row, workload, limit) in TIMED {
        let (micros, figures) = in_frames_of_movers(workload, rounds)?;
        push(row, format!("{} µs", figure(micros)), &figures, limit);
    }

    let (bytes, scripts) = file(TICK.size);
    let bytes_each = bytes.len() as f64 / scripts as f64;
    push(
        "Bytes a script, in postcard",
        String::new(),
        &[bytes_each],
        Some(130.0),
    );

    for (row, workload, sizes) in [
        (
            "A tick of 100,000 sleepers, over 100",
            &SLEEPERS,
            [100_000, 100],
        ),
        (
            "A cold load, each, at 100,000 over 10,000",
            &COLD_LOAD,
            [100_000, 10_000],
        ),
    ] {
        let [many, few] = typical_pair(
            sizes.map(|size| Job::new(workload, COROTICK).at(size)),
            rounds,
        )?;
        push(
            row,
            format!("{} ns", figure(many)),
            &[many / few],
            Some(1.5),
        );
    }
    table
        .print("Saving 1,000 enemies. A tick and a rollback are in frames of 10,000 plain movers.");

    let skips = costs::row_names().filter(|name| name.starts_with("saving-"));
    costs::print(&Options {
        rows: skips.map(String::from).collect(),
        rounds: options.rounds,
    })
}

/// A frame's microseconds with corotick, and each entrant's time in frames of movers. All are medians.
/// corotick must be the first entrant.
fn in_frames_of_movers(workload: &'static Workload, rounds: usize) -> Result<(f64, Vec<f64>)> {
    let nanos = |program, job| sample_by(program, job, Probe::Mean).map(|values| values[0]);
    let jobs = jobs_of_all_entrants(workload);
    let (mut micros, mut columns) = (Vec::new(), vec![Vec::new(); jobs.len()]);
    for _ in 0..rounds {
        let unit = nanos(without_the_feature(), Job::new(&MOVER, COROTICK).at(MOVERS))?;
        for (&job, column) in jobs.iter().zip(&mut columns) {
            let time = nanos(Command::new(env::current_exe()?), job)?;
            column.push(time / unit);
            micros.extend((job.contestant == COROTICK).then_some(time / 1e3));
        }
    }
    let medians = columns.iter().map(|column| percentile(column, 50));
    Ok((percentile(&micros, 50), medians.collect()))
}

/// This program as it is by default. The feature slows plain movers, which would flatter the ratios.
fn without_the_feature() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.args(["run", "--quiet", "--release", "--no-default-features"]);
    cargo.args(["--target-dir", "target/plain", "--"]);
    cargo
}
