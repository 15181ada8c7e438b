//! When the scripts switch to other code, and what becomes of the saves from before that.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ptr;
use std::sync::{Arc, Weak};

use super::code::{Code, code_of};
use super::report::PatchReport;
use crate::cells::sweep_and_push;
use crate::raw::patches;
use crate::save::Saveable;
use crate::save::format::error::{LoadError, Mismatch};
use crate::save::format::saved::{Contents, Save};
use crate::save::scheduler::Scripts;
use crate::save::scheduler::load::OnMismatch;

pub(in crate::save::scheduler) struct Hot<S: Saveable> {
    /// The `code_of` of the code that made the `Scripts`.
    original: fn() -> Code<S>,
    /// The code that the scripts run.
    pub running: Code<S>,
    /// The newest code of which all types have been compared. A load is not given the world, so after
    /// a load, `running` may be newer than this until the next tick. A replay never reaches the world.
    trusted: Code<S>,
    /// How many patches there were at the last comparison of types, and whether its result is
    /// final. The result is not final if a load has accepted the patch, because a load cannot
    /// compare the world's layout.
    compared: (usize, bool),
    /// How many times `running` has changed.
    changes: u32,
    /// The saves that the `Scripts` has made or loaded, each with `changes` as it was then.
    saves: RefCell<Vec<(Weak<Contents<S>>, u32)>>,
    /// The mismatches of older saves that have been reported since `running` changed. A rollback
    /// meets the same mismatch in many frames.
    reported: BTreeSet<String>,
    handler: Handler<S>,
}

type Handler<S> = Box<dyn FnMut(&PatchReport<S>)>;

impl<S: Saveable> Hot<S> {
    pub fn new() -> Self {
        patches::watch();
        Self {
            original: code_of::<S>,
            running: code_of(),
            trusted: code_of(),
            compared: (0, true),
            changes: 0,
            saves: RefCell::default(),
            reported: BTreeSet::new(),
            handler: Box::new(|report| eprintln!("corotick: {report}")),
        }
    }

    pub fn set_handler(&mut self, handler: Handler<S>) {
        self.handler = handler;
    }

    /// Notes that the running code is known to replay this save.
    pub fn note_save(&self, contents: &Arc<Contents<S>>) {
        let save = (Arc::downgrade(contents), self.changes);
        sweep_and_push(&mut self.saves.borrow_mut(), save, |(save, _)| {
            save.strong_count() != 0
        });
    }

    /// The value of `changes` when this save was first made or loaded, if it has been.
    fn changes_before(&self, contents: &Arc<Contents<S>>) -> Option<u32> {
        let saves = self.saves.borrow();
        let is_same = |save: &Weak<_>| ptr::eq(save.as_ptr(), Arc::as_ptr(contents));
        saves.iter().rfind(|it| is_same(&it.0)).map(|it| it.1)
    }
}

impl<S: Saveable> Scripts<S> {
    /// Moves the scripts to the newest patch, if there is a new one and its types fit. Returns the code
    /// that they run then. A load passes no `world`.
    pub(in crate::save::scheduler) fn follow_patches(
        &mut self,
        world: Option<&S::World>,
    ) -> Code<S> {
        let (count, newest) = {
            let patches = patches::lock();
            (patches.count(), patches.newest(self.hot.original))
        };
        if (count, world.is_some()) > self.hot.compared {
            let verdict = (self.hot.original)().compare_with(newest.map(|it| it()), world);
            self.hot.compared = (count, world.is_some() || verdict.is_err());
            let code = *verdict.as_ref().unwrap_or(&self.hot.trusted);
            if world.is_some() {
                self.hot.trusted = code;
            }
            let mismatches = (!code.is(self.hot.running)).then(|| self.replay_on(code));
            let report = match (verdict, mismatches) {
                (Ok(_), None) => return self.hot.running,
                (Ok(_), Some(mismatches)) => PatchReport::applied(self.len(), mismatches),
                (Err(reason), mismatches) => {
                    PatchReport::refused(reason, mismatches.unwrap_or_default())
                }
            };
            (self.hot.handler)(&report);
        }
        self.hot.running
    }

    fn replay_on(&mut self, code: Code<S>) -> Vec<Mismatch<S>> {
        let mismatches = (code.load_anyway(self, &(self.hot.running.save)(self)))
            .expect("a save that has only just been made is not damaged");
        self.hot.running = code;
        self.hot.changes += 1;
        self.hot.reported.clear();
        mismatches
    }

    /// Follows the patches, and loads `save`.
    ///
    /// A game that rolls back relies on its own saves loading. So if a patch has come since the save
    /// was made, then a script that does not fit is repaired, just as the running scripts were.
    pub(in crate::save::scheduler) fn load_on_newest_code(
        &mut self,
        save: &Save<S>,
        on_mismatch: OnMismatch<S>,
    ) -> Result<(), LoadError> {
        let code = self.follow_patches(None);
        let contents = save.0.as_ref().map_err(LoadError::clone)?;
        let is_strict = matches!(on_mismatch, OnMismatch::Refuse);
        let result = (code.load)(self, save, on_mismatch);
        match (&result, self.hot.changes_before(contents)) {
            (Ok(()), None) if is_strict => self.hot.note_save(contents),
            (Err(LoadError::Mismatch { .. }), Some(changes)) if changes != self.hot.changes => {
                let mut mismatches = code.load_anyway(self, save)?;
                mismatches.retain(|it| self.hot.reported.insert(it.to_string()));
                if !mismatches.is_empty() {
                    (self.hot.handler)(&PatchReport::of_older_save(mismatches));
                }
                return Ok(());
            }
            _ => {}
        }
        result
    }
}
