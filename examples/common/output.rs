//! Printing that can be piped.

use std::io::{self, Write};
use std::process;

/// Like `print!`, but ends the program quietly once a reader such as `head` has seen enough.
pub fn print(text: &str) {
    if let Err(error) = io::stdout().write_all(text.as_bytes()) {
        process::exit(i32::from(error.kind() != io::ErrorKind::BrokenPipe));
    }
}
