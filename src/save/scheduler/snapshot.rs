//! What a snapshot says about saveable scripts.

use crate::handle::Handle;
use crate::save::Saveable;
use crate::save::format::name::Named;
use crate::save::id::ScriptId;
use crate::save::scheduler::Scripts;
use crate::save::script::Script;
use crate::snapshot::{self, ScopeInfo, ScriptInfo, ScriptReport, Snapshot};
use crate::values::CoroutineId;

impl<S: Saveable> Scripts<S> {
    /// What every script is waiting on, and where. A script shows from its first tick on.
    ///
    /// Printed, each script is one row, with its state and the line of its `start`. Below that row
    /// come the coroutines that it has spawned, and the scripts that were started under it:
    ///
    /// ```text
    /// `- script #0 Act::Cave from src/main.rs:20: Cx::join script #1 Act::Bat at src/acts.rs:12
    ///    `- script #1 Act::Bat { id: 7 } from src/acts.rs:11, paused: Cx::until at src/acts.rs:31; 2 unread events
    /// ```
    ///
    /// As data, each script is a scope that is named after its id and state, and has a
    /// [`script`](ScopeInfo::script). The ages of coroutines are not saved, and are all 0.
    pub fn snapshot(&self) -> Snapshot {
        let scripts = self.scripts.iter().map(|it| self.report_on(it)).collect();
        snapshot::take_of_scripts(self.executor.root(), self.frame(), self.now(), scripts)
    }

    fn report_on(&self, script: &Script<S>) -> ScriptReport {
        let (scope, registry) = (&script.context.scope, &script.context.registry);
        // `is_late` means that `load_anyway` may have left the script with waits that are already
        // due. The scope's clock may pass a due wait only when the scope is run, so leave it.
        if !script.is_late {
            scope.set_clock(script.clock.read(self.present));
        }
        let (mut joins, mut waits_of_cx) = (Vec::new(), Vec::new());
        registry.for_each_join(|target, join| {
            let target = self.scripts.get(target).and_then(|it| main_of(it));
            joins.extend(join.open_wait().map(|wait| wait.number()).zip(target));
        });
        registry.for_each_watcher(|watcher| {
            waits_of_cx.extend(watcher.open_wait().map(|wait| (wait.kind(), wait.site())));
        });
        let (state, fields) = S::name_and_fields(&script.state.value);
        ScriptReport {
            info: ScriptInfo {
                id: script.id().0,
                parent: script.controls.parent.map(|parent| parent.0),
                state,
                fields,
                is_from_a_save: script.started_at.is_none(),
                unread_events: script.unread.len() + registry.unread_in_streams(),
                main: main_of(script),
            },
            scope: scope.node().id(),
            is_paused: script.controls.is_paused,
            is_under_pause: script.clock.is_paused(),
            time_scale: script.controls.scale,
            is_skipping: script.controls.skip_left.is_some(),
            skip_gave_up: script.controls.skip_gave_up,
            skip_held_back_by: self.wait_that_holds_back(script),
            has_long_journal: script.has_long_journal,
            joins,
            waits_of_cx,
        }
    }
}

fn main_of<S: Saveable>(script: &Script<S>) -> Option<CoroutineId> {
    script.main.as_ref().map(Handle::id)
}

impl ScopeInfo {
    /// The saveable script whose scope this is, in a snapshot of [`Scripts`].
    pub fn script(&self) -> Option<&ScriptInfo> {
        self.script.as_deref()
    }
}

impl ScriptInfo {
    /// Its id.
    pub fn id(&self) -> ScriptId {
        ScriptId(self.id)
    }

    /// The script that it was [started under](Scripts::start_under).
    pub fn parent(&self) -> Option<ScriptId> {
        self.parent.map(ScriptId)
    }

    /// The name of its state, such as `Guard::Chase`.
    pub fn state(&self) -> &str {
        &self.state
    }

    /// The fields of its state, as they are printed after the name: ` { target: 3 }`, or `(3)`. The
    /// text is for people, and is cut off after about 80 bytes.
    pub fn fields(&self) -> &str {
        &self.fields
    }

    /// Whether it comes from a save that was deserialized. Such a save has no source lines, so the
    /// scope's [`created_at`](ScopeInfo::created_at) is the line of `Scripts::new`. For any other
    /// script, it is the line of the script's `start`.
    pub fn is_from_a_save(&self) -> bool {
        self.is_from_a_save
    }

    /// How many events wait for it: those that a pause has kept, and those in each of its
    /// [streams](crate::save::Cx::events).
    pub fn unread_events(&self) -> usize {
        self.unread_events
    }

    /// The coroutine that runs its state's [`run`](Saveable::run); `None` if the state has not begun.
    pub fn main(&self) -> Option<CoroutineId> {
        self.main
    }
}
