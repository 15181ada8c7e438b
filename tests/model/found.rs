//! Random programs on which corotick and the reference once disagreed. `.ci/long model` found them. The
//! default run tries too few programs to generate them.

use crate::compare::compare;
use crate::program::{
    Action, Command, Engine, Place, Program, ScopeChange, Secs, Slot, Spawn, State, Step, Wait,
};

fn spawn(script: usize, scope: Slot, handle: Option<Slot>) -> Action {
    Action::Spawn(Spawn {
        script,
        place: Place::Scope(scope),
        handle,
        on_future_drop: [].into(),
        on_output_drop: [].into(),
    })
}

#[test]
fn a_scope_that_an_engine_unpauses_and_that_pauses_itself_again_keeps_its_order() {
    let change = |scope, change| Action::Scope(Place::Scope(scope), change);
    let guard = Step::WaitingOnExit(State::Gold, [spawn(0, 0, Some(0))].into());
    let pauses_and_spawns = [
        Step::Act(change(0, ScopeChange::Pause)),
        Step::Repeat(3, [guard].into()),
    ];
    let engine = Engine {
        acts_in_call: 7,
        actions: [change(0, ScopeChange::Resume)].into(),
        on_drop: [].into(),
    };
    let skip = vec![
        Command::Act(Action::SkipWith(Place::Scope(2), engine)),
        Command::Tick(Secs::F64(1.0 / 60.0)),
    ];
    let program = Program {
        has_panic_handler: false,
        has_engines: true,
        skip_patience: 150,
        scripts: vec![
            [].into(),
            pauses_and_spawns.into(),
            [Step::Wait(Wait::Frames(9))].into(),
        ],
        commands: vec![
            Command::Act(spawn(1, 0, Some(0))),
            Command::Act(spawn(2, 2, None)),
            Command::Act(spawn(1, 0, None)),
            Command::Act(change(1, ScopeChange::Skip)),
            Command::Lend(State::Gold, skip),
            Command::TickScope(Place::Scope(0), Secs::F32(1.0 / 120.0)),
        ],
    };
    compare(&program).unwrap_or_else(|difference| panic!("{difference}"));
}
