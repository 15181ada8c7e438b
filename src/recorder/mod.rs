//! Records a snapshot each frame, and writes the recording as a web page.
//!
//! The recorder reads snapshots and nothing else, so the runtime has no code for it. These words
//! are used in this folder and in the page's scripts:
//!
//! - A **position** counts the calls of `record`, from 0. The page's horizontal axis is the
//!   position and not the frame number, because frame numbers repeat while a scope is paused, jump
//!   in a skip, and go back at a load.
//! - A **state** is what a snapshot says about one coroutine or scope, without the numbers that
//!   change as time passes. Equal states are stored once.
//! - A **reading** is one of those numbers, such as the time left of a timer.
//! - A **span** is a range of positions over which the state stayed the same, and the readings
//!   moved only as the clocks did. It stores the readings of its *last* position, from which the
//!   page works out the earlier ones.
//! - A **track** is all spans of one coroutine or scope.
//!
//! For example, a coroutine sleeps for ten seconds and then waits for a signal. Its track has two
//! spans, however many snapshots were recorded meanwhile.
//!
//! | File | Job |
//! |---|---|
//! | `window.rs` | The recorded frames and notes, and which of them to forget |
//! | `describe/` | Turns a snapshot into states and readings |
//! | `track.rs` | Stores spans, and forgets old ones |
//! | `states.rs`, `places.rs` | The tables of states and of source lines |
//! | `encoding.rs` | Numbers as bytes, bytes as base64, and text as JSON |
//! | `html.rs` | Puts the page together |
//! | `page/` | The page's markup, styles and scripts. `recording.js` reads what `html.rs` writes. |

mod describe;
mod encoding;
mod html;
mod places;
mod states;
mod track;
mod window;

use std::fmt;

use self::describe::History;
use self::window::{Limit, Window};
use crate::runtime::task::current;
use crate::snapshot::Snapshot;

/// Keeps the last minute of [snapshots](Snapshot), and draws them as a web page.
///
/// The page shows time from left to right, with a row for each script and a bar for each wait. It
/// lists likely bugs, and shows the snapshot of any frame. It needs no server and no network.
///
/// The recorder stores only changes, so a script takes no more room while it sleeps. It sees only
/// what snapshots show: a coroutine that begins and ends between two snapshots is not recorded.
///
/// ```
/// use corotick::{Executor, Recorder, wait_seconds};
///
/// let (mut executor, mut recorder) = (Executor::new(), Recorder::new());
/// executor.spawn(wait_seconds(1.0)).named("door");
/// while !executor.is_empty() {
///     executor.tick(1.0 / 60.0);
///     recorder.record(&executor.snapshot());
/// }
/// recorder.note("the door is open");
/// let page = recorder.to_html(); // Write this to a file, and open the file in a browser.
/// assert!(page.contains("the door is open"));
/// ```
pub struct Recorder {
    window: Window,
    history: History,
}

impl Recorder {
    /// A recorder that keeps the last minute, at any frame rate from 20 to 1,000 Hz.
    ///
    /// A frame counts as at most 50 ms, so a skip or a hitch does not push out the frames before
    /// it. A snapshot in which time has stood still or gone back counts as 1/60 s.
    pub fn new() -> Self {
        Self::with_limit(Limit::Minute)
    }

    /// A recorder that keeps the last `frames` snapshots. It takes memory only as it needs it.
    ///
    /// # Panics
    ///
    /// If `frames` is 0.
    #[track_caller]
    pub fn with_capacity(frames: usize) -> Self {
        assert!(
            frames > 0,
            "`Recorder::with_capacity` needs room for at least 1 frame, and was given 0"
        );
        Self::with_limit(Limit::Frames(frames))
    }

    fn with_limit(limit: Limit) -> Self {
        Self {
            window: Window::new(limit),
            history: History::default(),
        }
    }

    /// Adds a snapshot of an executor, of a scope or of `Scripts`. Call this once a frame, after
    /// the tick.
    ///
    /// The snapshot's frame number may repeat, as a paused scope's does. It may jump, as in a skip,
    /// or go back, as after a load. The page marks each of these. To record two executors, use two
    /// recorders.
    pub fn record(&mut self, snapshot: &Snapshot) {
        self.window.push(snapshot.frame(), snapshot.now());
        self.history.record(snapshot, self.window.positions());
    }

    /// Pins a remark of the game's own to this frame, such as "the player pulled the lever".
    ///
    /// For a call from a script, this frame is the one that is running, which will be recorded
    /// next. For any other call, it is the frame that was recorded last. A note is forgotten with
    /// its frame.
    pub fn note(&mut self, text: impl Into<String>) {
        let is_frame_running = current::task().is_some();
        self.window.note(text.into(), is_frame_running);
    }

    /// How many snapshots the recorder has now.
    pub fn len(&self) -> usize {
        self.window.frames().len()
    }

    /// Whether nothing has been recorded yet.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The recording, as one HTML page. Names, labels and notes are shown as text, whatever they
    /// contain.
    pub fn to_html(&self) -> String {
        html::page(&self.window, &self.history)
    }
}

impl Default for Recorder {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder")
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
