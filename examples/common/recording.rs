//! Records an example if the feature `recorder` is on, and does nothing otherwise.

#[cfg(not(feature = "recorder"))]
pub use off::Recording;
#[cfg(feature = "recorder")]
pub use on::Recording;

#[cfg(feature = "recorder")]
mod on {
    use std::{env, fs, path::PathBuf, process};

    use corotick::{Executor, Recorder};

    pub struct Recording(Recorder);

    impl Recording {
        pub fn start() -> Self {
            Self(Recorder::new())
        }

        /// Records the frame that has just been ticked, with the game's remarks about it.
        pub fn add_frame(&mut self, executor: &Executor, notes: &[String]) {
            self.0.record(&executor.snapshot());
            notes.iter().for_each(|note| self.0.note(note));
        }

        /// Writes the page to the file that the command line names, or else to `usual_file`.
        pub fn finish(self, usual_file: &str) {
            let file = PathBuf::from(env::args_os().nth(1).unwrap_or(usual_file.into()));
            if let Err(error) = fs::write(&file, self.0.to_html()) {
                eprintln!("error: cannot write {}: {error}", file.display());
                process::exit(1);
            }
            eprintln!(
                "\nOpen {} in a browser to see what each script did.",
                file.display()
            );
        }
    }
}

#[cfg(not(feature = "recorder"))]
mod off {
    pub struct Recording;

    impl Recording {
        pub fn start() -> Self {
            Self
        }

        pub fn add_frame(&mut self, _: &corotick::Executor, _: &[String]) {}

        pub fn finish(self, _: &str) {}
    }
}
