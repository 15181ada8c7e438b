//! Replaces the example's `pace.rs`, so that the driver decides when a frame runs. The fight is then
//! the same however long a patch takes to compile.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

pub struct Pace {
    /// The number of the next frame. Frame 0 takes no time, and each later frame a quarter of a second.
    next: u32,
    began: Option<Instant>,
}

impl Pace {
    /// Call this after making an executor. corotick then knows of a patch before the driver does.
    pub fn new() -> Self {
        dioxus_devtools::subsecond::register_handler(Arc::new(|| println!("pace: patched")));
        println!("pace: started");
        Self {
            next: 0,
            began: None,
        }
    }

    /// Waits until the file `LIVE_FRAMES` holds a number above that of the next frame.
    pub fn next_frame(&mut self) -> f32 {
        if let Some(began) = self.began {
            let (frame, micros) = (self.next - 1, began.elapsed().as_micros());
            // `dx` relays the two streams apart, so the driver waits for this line on each.
            println!("pace: frame {frame} took {micros} us");
            eprintln!("pace: frame {frame} is over");
        }
        let path = env::var("LIVE_FRAMES").expect("the driver sets LIVE_FRAMES");
        loop {
            match fs::read_to_string(&path).map(|text| text.parse::<u32>()) {
                Ok(Ok(allowed)) if allowed > self.next => break,
                Ok(_) => thread::sleep(Duration::from_millis(2)),
                // The driver has gone, and has removed the file.
                Err(_) => process::exit(0),
            }
        }
        self.next += 1;
        self.began = Some(Instant::now());
        if self.next == 1 { 0.0 } else { 0.25 }
    }
}
