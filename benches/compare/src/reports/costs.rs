//! corotick against itself: costs that should not grow, and its worst frames.

use super::Options;
use super::table::{Table, figure, verdict, with_commas};
use crate::Result;
use crate::contestants::COROTICK;
use crate::probe::{Job, Probe};
use crate::sampling::{bytes_each, interleaved, percentile, typical_pair};
use crate::workloads::compared::{ACTIVE, GAME, IDLE};
#[cfg(feature = "save")]
use crate::workloads::saving;
use crate::workloads::{
    Workload, brains, crowds, many_skips, own, recording, skipping, spikes, waiting,
};

const ROUNDS: usize = 5;
const WORST_FRAME_ROUNDS: usize = 3;

/// The greatest ratio that counts as "the same cost". It leaves room for noise and for caches.
const SAME: f64 = 1.5;
const EMPTY_SCOPE_BYTES: f64 = 256.0;

/// Workloads whose unit should cost the same at a small size and a large one.
pub const SIZE_PAIRS: &[(&Workload, u64, u64)] = &[
    (&IDLE, 100, 1_000_000),
    (&own::IDLE_SCOPES, 100, 100_000),
    (&own::PAUSE_TIMERS, 100, 100_000),
    (&own::PAUSE_SCOPES, 100, 100_000),
    (&own::RESCALE_TIMERS, 100, 100_000),
    (&own::RESCALE_SCOPES, 100, 100_000),
    (&waiting::PAUSED_PHASE, 100, 100_000),
    (&waiting::PAUSED_PHASE_WAKE, 100, 100_000),
    (&waiting::PAUSED_BUDGET, 100, 100_000),
    (&waiting::PAUSED_BUDGET_WAKE, 100, 100_000),
    (&waiting::WAITING_GUARDS, 100, 100_000),
    (&waiting::SCOPE_LEN, 100, 100_000),
    (&skipping::STEP_BESIDE, 100, 100_000),
    (&skipping::MANUAL_STEPS, 1_000, 10_000),
    (&skipping::SKIP_BESIDE, 100, 100_000),
    (&crowds::RUNAWAY_STEPS, 100, 10_000),
    (&crowds::PAUSED_PERMITS, 100, 100_000),
    (&crowds::PAUSED_REAL_WAKE, 100, 100_000),
    (&crowds::PAUSED_REAL_REPEAT, 100, 100_000),
    (&crowds::SCALE_HOLDS, 1_000, 100_000),
    (&many_skips::SKIPS_ON_SIGNAL, 1_000, 10_000),
    (&many_skips::SKIPS_ON_UNTIL, 1_000, 10_000),
    (&many_skips::SKIPS_ON_TIMERS, 1_000, 10_000),
    (&many_skips::FORWARD_MANY, 1_000, 10_000),
    (&many_skips::SKIP_AGAIN, 1_000, 10_000),
    (&many_skips::MANUAL_SKIPS, 1_000, 10_000),
    (&many_skips::PAUSED_SKIPS, 100, 100_000),
    #[cfg(feature = "save")]
    (&saving::skips::SKIPS_ON_EVENT, 1_000, 10_000),
    #[cfg(feature = "save")]
    (&saving::skips::SKIPS_ON_TIMERS, 1_000, 10_000),
    #[cfg(feature = "save")]
    (&saving::skips::PAUSED_SKIPS, 1_000, 10_000),
    (&own::SNAPSHOT, 10_000, 100_000),
    (&own::SNAPSHOT_DISPLAY, 10_000, 100_000),
];

/// Workloads that may cost only so many times as much as another.
const WORKLOAD_PAIRS: &[(&Workload, &Workload, f64)] = &[
    (&own::WITH, &ACTIVE, 2.0),
    (&own::ENTITIES, &GAME, 2.0),
    (&recording::RECORD, &own::SNAPSHOT, 2.0),
    (&recording::RECORD_BUSY, &recording::SNAPSHOT_BUSY, 2.0),
    (&waiting::ONCE_PAUSED, &waiting::NEVER_PAUSED, 1.1),
    (&skipping::SKIP_HALF_HOUR, &skipping::SKIP_SECOND, 1.5),
    (&skipping::FORWARD_YEAR, &skipping::FORWARD_SECOND, 2.0),
    (&skipping::EXTRA_FRAMES, &skipping::ORDINARY_FRAMES, 1.5),
    (&skipping::SKIPPED_FRAMES, &skipping::ORDINARY_FRAMES, 1.5),
    (&skipping::SKIPPED_CROWDED, &skipping::ORDINARY_CROWDED, 1.5),
    (&brains::BRAINS_MANUAL, &brains::BRAINS, 1.05),
    #[cfg(feature = "save")]
    (
        &saving::skips::EXTRA_FRAMES,
        &saving::skips::ORDINARY_FRAMES,
        1.5,
    ),
    #[cfg(feature = "save")]
    (
        &saving::skips::EXTRA_TWEENS,
        &saving::skips::ORDINARY_TWEENS,
        1.5,
    ),
];

/// Rows that are each measured in a way of their own.
const SINGLES: [(&Workload, Measure); 4] = [
    (&own::EMPTY_SCOPES, |_| empty_scope()),
    (&waiting::BURST, |_| burst()),
    (&recording::RECORD_HOUR, |_| record_hour()),
    (&own::SHARED_DEADLINE, shared_deadline),
];

/// How many times the median the worst frame may take.
const SPIKE: f64 = 4.0;

type Row = [String; 7];
/// Takes the number of rounds.
type Measure = fn(usize) -> Result<Row>;

pub fn row_names() -> impl Iterator<Item = &'static str> {
    let sized = SIZE_PAIRS.iter().map(|pair| pair.0);
    let pairs = sized.chain(WORKLOAD_PAIRS.iter().map(|pair| pair.0));
    let workloads = pairs
        .chain(SINGLES.map(|single| single.0))
        .chain(spikes::ALL);
    // `idle` is a row of the peers' table too, and is listed with those.
    workloads
        .map(|it| it.name)
        .filter(|&name| name != IDLE.name)
}

pub fn print(options: &Options) -> Result<()> {
    let mut table = Table::new(
        &["Workload", "Compares", "Unit"],
        &["This", "Against", "Ratio", "At most"],
    );
    let rounds = options.rounds_or(ROUNDS);

    for &(workload, small, large) in SIZE_PAIRS {
        if options.begin(workload.name) {
            let jobs = [large, small].map(|size| Job::new(workload, COROTICK).at(size));
            let compares = format!("{} against {}", with_commas(large), with_commas(small));
            table.push(row(workload, &compares, typical_pair(jobs, rounds)?, SAME));
        }
    }
    for &(workload, base, limit) in WORKLOAD_PAIRS {
        if options.begin(workload.name) {
            let jobs = [workload, base].map(|workload| Job::new(workload, COROTICK));
            let compares = format!("against {}", base.name);
            table.push(row(workload, &compares, typical_pair(jobs, rounds)?, limit));
        }
    }
    for (workload, measure) in SINGLES {
        if options.begin(workload.name) {
            table.push(measure(rounds)?);
        }
    }
    for workload in spikes::ALL {
        // It takes a minute or so, and therefore runs only when named.
        let is_left_out = workload.name == spikes::WORST_FRAME.name && options.rows.is_empty();
        if !is_left_out && options.begin(workload.name) {
            table.push(worst_frame(
                workload,
                options.rounds_or(WORST_FRAME_ROUNDS),
            )?);
        }
    }
    table.print(
        "corotick against itself. Ratio: the first figure over the second, so less is better.",
    );
    Ok(())
}

fn row(workload: &Workload, compares: &str, times: [f64; 2], limit: f64) -> Row {
    row_in(
        &workload.unit.label(),
        workload.name,
        compares,
        times,
        limit,
    )
}

fn row_in(unit: &str, name: &str, compares: &str, figures: [f64; 2], limit: f64) -> Row {
    let ratio = figures[0] / figures[1];
    [
        name.into(),
        compares.into(),
        unit.into(),
        figure(figures[0]),
        figure(figures[1]),
        figure(ratio),
        verdict(limit, ratio <= limit),
    ]
}

fn burst() -> Result<Row> {
    let jobs = [100_000, 100].map(|size| Job::new(&waiting::BURST, COROTICK).at(size));
    let each = bytes_each(&jobs)?;
    let bytes = [0, 1].map(|job| each[job].at_end * jobs[job].size as f64);
    let compares = "100,000 against 100";
    Ok(row_in(
        "B of heap afterwards",
        waiting::BURST.name,
        compares,
        bytes,
        SAME,
    ))
}

fn record_hour() -> Result<Row> {
    let workload = &recording::RECORD_HOUR;
    let each = &bytes_each(&[Job::new(workload, COROTICK)])?[0];
    let kilobytes =
        [each.at_end, each.after_warm_up].map(|bytes| bytes * workload.size as f64 / 1e3);
    let compares = "an hour later against 2 minutes in";
    Ok(row_in(
        "kB of heap",
        workload.name,
        compares,
        kilobytes,
        1.1,
    ))
}

fn empty_scope() -> Result<Row> {
    let bytes = bytes_each(&[Job::new(&own::EMPTY_SCOPES, COROTICK)])?[0].at_end;
    Ok([
        own::EMPTY_SCOPES.name.into(),
        "heap, with the handle".into(),
        "B a scope".into(),
        figure(bytes),
        "-".into(),
        "-".into(),
        verdict(format!("{EMPTY_SCOPE_BYTES} B"), bytes <= EMPTY_SCOPE_BYTES),
    ])
}

fn best_frames(job: Job, rounds: usize) -> Result<Vec<f64>> {
    let nanos = interleaved(&[job], Probe::EachFrame, rounds)?[0].best_of_each_frame();
    let scale = job.workload.unit.scale(job.size);
    Ok(nanos.into_iter().map(|nanos| nanos * scale).collect())
}

fn shared_deadline(rounds: usize) -> Result<Row> {
    let workload = &own::SHARED_DEADLINE;
    let frames = best_frames(Job::new(workload, COROTICK), rounds)?;
    let (&firing, before) = frames.split_last().expect("there are frames");
    let times = [percentile(before, 100), firing];
    let compares = "worst frame before against firing";
    Ok(row(workload, compares, times, 0.1))
}

fn worst_frame(workload: &'static Workload, rounds: usize) -> Result<Row> {
    let frames = best_frames(Job::new(workload, COROTICK), rounds)?;
    let times = [100, 50].map(|percent| percentile(&frames, percent));
    Ok(row(workload, "worst frame against median", times, SPIKE))
}
