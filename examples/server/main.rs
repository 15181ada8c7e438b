//! A fixed-step server that takes commands from a thread, and sleeps whenever it has no work.
//!
//! ```text
//! cargo run --example server
//! ```

mod host;
mod mine;
#[path = "../common/output.rs"]
mod output;

use std::thread;
use std::time::{Duration, Instant};

use corotick::Executor;
use futures::channel::mpsc::{UnboundedSender, unbounded};

use host::{Clock, STEP};
use mine::{Command, Mine};
use output::print;

fn main() {
    let (sender, commands) = unbounded();
    thread::spawn(|| client(sender));

    let mut executor = Executor::new();
    let server = thread::current();
    executor.set_wake_hook(move || server.unpark());
    executor.spawn(mine::obey(commands));

    let (mut mine, mut clock) = (Mine::default(), WallClock(Instant::now()));
    while !executor.is_empty() {
        let dt = host::sleep_until_work(&executor, &mut clock);
        executor.tick_with(dt, &mut mine);
        for line in mine.log.drain(..) {
            let (now, tick) = (executor.now().as_secs_f32(), executor.frame());
            print(&format!("{now:5.2} s  tick {tick:2}  {line}\n"));
        }
    }
    let (ticks, steps) = (executor.frame(), executor.now().div_duration_f32(STEP));
    print(&format!(
        "{ticks} ticks for {steps:.0} steps of {STEP:?}: the server slept through the rest\n"
    ));
}

/// Stands in for the network. Dropping the sender hangs up.
fn client(server: UnboundedSender<Command>) {
    for (pause, command) in [
        (300, Command::Haul { metres: 4.0 }),
        (1200, Command::Smelt { seconds: 2.0 }),
        (700, Command::Haul { metres: 2.0 }),
    ] {
        thread::sleep(Duration::from_millis(pause));
        server.unbounded_send(command).expect("a running server");
    }
}

struct WallClock(Instant);

impl Clock for WallClock {
    fn elapsed(&self) -> Duration {
        self.0.elapsed()
    }

    fn sleep(&mut self, time: Duration) {
        thread::sleep(time);
    }

    fn sleep_unless_woken(&mut self, time: Duration) {
        thread::park_timeout(time);
    }
}
