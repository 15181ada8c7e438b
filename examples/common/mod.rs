//! What the animated examples have instead of an engine: a frame rate, and a place to draw.

mod output;

use std::io::{self, IsTerminal};
use std::thread;
use std::time::{Duration, Instant};

/// One frame at 60 Hz.
pub const FRAME: Duration = Duration::from_nanos(16_666_667);

/// A scrolling log with a live picture below it. When the output is piped, there is only the log.
pub struct Screen {
    frame_end: Instant,
    picture_height: usize,
}

impl Screen {
    pub fn new() -> Self {
        Self {
            frame_end: Instant::now(),
            picture_height: 0,
        }
    }

    /// Prints and empties `log`, replaces the picture, and sleeps for the rest of the frame.
    pub fn present(&mut self, now: Duration, log: &mut Vec<String>, picture: &str) {
        let mut text = String::new();
        for line in log.drain(..) {
            text += &format!("{:5.2} s  {line}\n", now.as_secs_f32());
        }
        if io::stdout().is_terminal() {
            text = self.redraw(&text, picture);
        }
        output::print(&text);
        self.frame_end = (self.frame_end + FRAME).max(Instant::now());
        thread::sleep(self.frame_end.saturating_duration_since(Instant::now()));
    }

    fn redraw(&mut self, log: &str, picture: &str) -> String {
        const ERASE_LINE_ABOVE: &str = "\x1b[A\x1b[2K";
        // A line that wrapped in a narrow window would spoil the count.
        const WRAP_OFF: &str = "\x1b[?7l";
        const WRAP_ON: &str = "\x1b[?7h";

        let erase = ERASE_LINE_ABOVE.repeat(self.picture_height);
        self.picture_height = picture.matches('\n').count() + 2;
        format!("{erase}{log}\n{WRAP_OFF}{picture}{WRAP_ON}\n")
    }
}

/// A bar of `width` cells, of which `share`, from 0 to 1, is filled.
pub fn bar(share: f32, width: usize) -> String {
    let filled = (share.clamp(0.0, 1.0) * width as f32).round() as usize;
    "█".repeat(filled) + &"░".repeat(width - filled)
}
