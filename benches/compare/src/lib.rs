//! Benchmarks corotick beside other single-threaded executors. `--help` lists the commands.

mod callgrind;
mod contestants;
mod probe;
mod reports;
mod sampling;
mod workloads;

use std::num::{NonZeroU64, NonZeroUsize};
use std::process::ExitCode;
use std::str::FromStr;

use probe::Job;
use reports::{Options, costs, growth, instructions, peers, profile, scaling, scripts};
use sampling::SAMPLE_COMMAND;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const USAGE: &str = "\
Usage: cargo bench -- [COMMAND] [--rounds N]
   or: cargo compare [COMMAND] [--rounds N]

  (nothing)               corotick beside its peers and a state machine, then against itself
  ROW...                  only these rows; `worst-frame` runs only when named
  all [SVG]               every row, then `scaling` and `growth`
  instructions [WORKLOAD...] [--size N] [--cache] [--peers]
                          instruction counts by callgrind, whose files are kept in
                          benches/compare/target/callgrind; --cache adds cache misses
  scaling [SVG]           the game mix at 100 to 1,000,000 coroutines, and a plot of it
  saving                  saveable scripts: a tick, a rollback, a load, the size of a save, and
                          skips; only by `cargo bench`, as are the workloads `saving-*`
  saving instructions     the instructions of their closures, checks and resumes, by callgrind
  growth [WORKLOAD...]    corotick's time and memory at ten times the size
  profile WORKLOAD CONTESTANT FRAMES [SIZE]
                          one contestant alone, for perf or for
                          valgrind --tool=callgrind --toggle-collect='*measured_frames*'";

pub fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match run(arguments.iter().map(String::as_str).collect()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(mut arguments: Vec<&str>) -> Result<()> {
    let rounds = take_number::<NonZeroUsize>("--rounds", &mut arguments)?.map(NonZeroUsize::get);
    let options = |rows: &[&str], known: Vec<&str>| -> Result<_> {
        for row in rows {
            find("row", row, known.iter(), |name| name)?;
        }
        let rows = rows.iter().map(|&row| row.into()).collect();
        Ok(Options { rows, rounds })
    };
    let row_names = || -> Vec<_> {
        peers::row_names()
            .chain(scripts::row_names())
            .chain(costs::row_names())
            .collect()
    };
    let workload_names = || workloads::all().map(|workload| workload.name).collect();

    match arguments[..] {
        ["--help" | "-h"] => println!("{USAGE}\n\nRows: {}", row_names().join(", ")),
        [SAMPLE_COMMAND, workload, contestant, frames, size, probe] => {
            let job = Job {
                frames: number(frames)?,
                size: number(size)?,
                ..find_job(workload, contestant)?
            };
            sampling::print_sample(job, probe)?;
        }
        ["profile", workload, contestant, frames, ref size @ ..] if size.len() <= 1 => {
            let mut job = find_job(workload, contestant)?;
            job.frames = number::<NonZeroU64>(frames)?.get();
            if let [size] = size {
                job.size = number::<NonZeroU64>(size)?.get();
            }
            profile::print(job);
        }
        ["scaling", ref path @ ..] if path.len() <= 1 => {
            scaling::print(&options(&[], Vec::new())?, path.first().copied())?;
        }
        ["all", ref path @ ..] if path.len() <= 1 => {
            print_rows(&options(&row_names(), row_names())?)?;
            let usual = options(&[], Vec::new())?;
            scaling::print(&usual, path.first().copied())?;
            growth::print(&usual)?;
        }
        ["profile" | "scaling" | "all", ..] => {
            return Err(format!("wrong arguments\n\n{USAGE}").into());
        }
        #[cfg(feature = "save")]
        ["saving"] => reports::saving::print(&options(&[], Vec::new())?)?,
        #[cfg(feature = "save")]
        ["saving", "instructions"] => reports::saving::print_instructions()?,
        #[cfg(not(feature = "save"))]
        ["saving", ..] => {
            return Err("this needs the feature `save`: use `cargo bench -- saving`".into());
        }
        ["growth", ref rows @ ..] => growth::print(&options(rows, workload_names())?)?,
        ["instructions", ref rest @ ..] => {
            let mut rows = rest.to_vec();
            let counting = instructions::Counting {
                size: take_number("--size", &mut rows)?.map(NonZeroU64::get),
                cache: take_flag("--cache", &mut rows),
                peers: take_flag("--peers", &mut rows),
            };
            instructions::print(&options(&rows, workload_names())?, counting)?;
        }
        ref rows => print_rows(&options(rows, row_names())?)?,
    }
    Ok(())
}

fn print_rows(options: &Options) -> Result<()> {
    peers::print(options)?;
    scripts::print(options)?;
    costs::print(options)
}

fn take_flag(flag: &str, arguments: &mut Vec<&str>) -> bool {
    let before = arguments.len();
    arguments.retain(|&word| word != flag);
    arguments.len() < before
}

fn take_number<T: FromStr>(flag: &str, arguments: &mut Vec<&str>) -> Result<Option<T>> {
    let Some(place) = arguments.iter().position(|&word| word == flag) else {
        return Ok(None);
    };
    let value = arguments.get(place + 1);
    let value = number(value.ok_or(format!("{flag} needs a number"))?)?;
    arguments.drain(place..place + 2);
    Ok(Some(value))
}

fn number<T: FromStr>(word: &str) -> Result<T> {
    let error = |_| format!("`{word}` is not a positive whole number").into();
    word.parse().map_err(error)
}

fn find_job(workload: &str, contestant: &str) -> Result<Job> {
    let workload = find("workload", workload, workloads::all(), |it| it.name)?;
    let entrants = workload.entrants.iter();
    let entrant = find("contestant", contestant, entrants, |it| it.0)?;
    Ok(Job::new(workload, entrant.0))
}

/// The choice named `wanted`, or an error that lists them all.
fn find<'a, T>(
    kind: &str,
    wanted: &str,
    choices: impl Iterator<Item = &'a T>,
    name_of: impl Fn(&T) -> &str,
) -> Result<&'a T> {
    let mut names = Vec::new();
    for choice in choices {
        if name_of(choice) == wanted {
            return Ok(choice);
        }
        names.push(name_of(choice));
    }
    Err(format!("no {kind} `{wanted}`; choose from {}", names.join(", ")).into())
}
