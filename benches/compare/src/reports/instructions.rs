//! Instruction counts, which unlike times are the same in every run.

use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::thread;

use super::Options;
use super::costs::SIZE_PAIRS;
use super::table::{Table, figure, with_commas};
use crate::Result;
use crate::callgrind;
use crate::contestants::{BY_HAND, COROTICK};
use crate::probe::Job;
use crate::sampling::percentile;
use crate::workloads::{self, Unit, Workload, spikes};

/// Enough to make the cost of reading the clock vanish.
const FLAT_FRAMES: u64 = 1_000;

#[derive(Clone, Copy)]
pub struct Counting {
    /// In place of each workload's usual sizes.
    pub size: Option<u64>,
    pub cache: bool,
    /// Whether the other executors are counted too.
    pub peers: bool,
}

pub fn print(options: &Options, counting: Counting) -> Result<()> {
    let chosen = options.workloads_or(workloads::steady()).into_iter();
    let jobs = chosen.flat_map(|workload| jobs_of(workload, counting));
    let is_spike = |job: &Job| spikes::ALL.iter().any(|it| it.name == job.workload.name);
    let (spikes, steady): (Vec<_>, Vec<_>) = jobs.partition(is_spike);
    print_means(&steady, counting.cache)?;
    print_worst_frames(&spikes)?;
    eprintln!("\nFiles for callgrind_annotate: {}", callgrind::FOLDER);
    Ok(())
}

fn print_means(jobs: &[Job], cache: bool) -> Result<()> {
    let mut figures = vec!["Size", "Instructions"];
    if cache {
        figures.extend(["Misses, 32 KiB", "Misses, 1 MiB"]);
    }
    let mut table = Table::new(&["Workload", "Contestant", "For each"], &figures);
    for (job, counts) in jobs
        .iter()
        .zip(side_by_side(jobs, |job| callgrind::count(job, cache)))
    {
        let counts = counts?;
        let text = [job.workload.name, job.contestant, counts.unit].map(String::from);
        let figures = [with_commas(job.size), figure(counts.instructions)];
        let misses = counts.misses.into_iter().flatten().map(figure);
        table.push(text.into_iter().chain(figures).chain(misses));
    }
    table.print("Instructions in the measured frames, by callgrind.");
    Ok(())
}

fn print_worst_frames(jobs: &[Job]) -> Result<()> {
    let mut table = Table::new(
        &["Workload"],
        &["Size", "Worst frame", "Its number", "Median", "Ratio"],
    );
    for (job, frames) in jobs
        .iter()
        .zip(side_by_side(jobs, callgrind::count_each_frame))
    {
        let frames = frames?;
        let [worst, median] = [100, 50].map(|percent| percentile(&frames, percent));
        let number = 1 + frames.iter().take_while(|&&count| count < worst).count() as u64;
        let mut cells = vec![job.workload.name.into(), with_commas(job.size)];
        cells.extend([
            figure(worst),
            with_commas(number),
            figure(median),
            figure(worst / median),
        ]);
        table.push(cells);
    }
    table.print("Instructions in a frame, by callgrind.");
    Ok(())
}

fn jobs_of(workload: &'static Workload, counting: Counting) -> Vec<Job> {
    let pair = SIZE_PAIRS.iter().find(|(it, ..)| it.name == workload.name);
    let sizes = match (counting.size, pair) {
        (Some(size), _) => vec![size],
        (None, Some(&(_, small, large))) => vec![small, large],
        (None, None) => vec![workload.size],
    };
    let frames = match workload.unit {
        Unit::Flat(_) => workload.frames.min(FLAT_FRAMES),
        _ => workload.frames,
    };
    let mut entrants = super::jobs_of_all_entrants(workload);
    entrants.retain(|job| counting.peers || [COROTICK, BY_HAND].contains(&job.contestant));
    let at = |size| {
        entrants.iter().map(move |&job| Job {
            size,
            frames,
            ..job
        })
    };
    sizes.into_iter().flat_map(at).collect()
}

/// Nothing is timed, so every core takes a share of the jobs.
pub(super) fn side_by_side<T: Send>(jobs: &[Job], count: impl Fn(Job) -> T + Sync) -> Vec<T> {
    let mut results: Vec<_> = jobs.iter().map(|_| None).collect();
    let queue = Mutex::new(jobs.iter().zip(&mut results));
    let next = || queue.lock().expect("no panic").next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, NonZeroUsize::get) {
            scope.spawn(|| {
                while let Some((&job, result)) = next() {
                    super::announce(job.workload.name);
                    *result = Some(count(job));
                }
            });
        }
    });
    results.into_iter().flatten().collect()
}
