//! What an engine's plugin needs: who listens, the user's own lines, and whose panic it was.

use std::panic::Location;

use corotick::*;

use crate::pause::start_with_scope;
use crate::support::*;

#[test]
fn a_signal_has_listeners_while_one_could_still_receive() {
    let signal = Signal::new();
    assert!(!signal.has_listeners());
    let (wait, subscription) = (signal.wait(), signal.subscribe());
    drop(wait);
    signal.emit(());
    assert!(signal.clone().has_listeners());
    drop(subscription);
    assert!(!signal.has_listeners());

    let _served = signal.wait();
    assert!(signal.has_listeners());
    signal.emit(());
    assert!(!signal.has_listeners());
}

#[test]
fn spawn_at_and_new_child_at_show_the_place_that_they_are_given() {
    let ((mut executor, scope), place) = (start_with_scope(), Location::caller());
    let children = [
        scope.new_child_at(place),
        scope.handle().new_child_at(place),
    ];
    let scripts = [
        scope.spawn_at(fail("boom"), place),
        scope.handle().spawn_at(fail("boom"), place),
    ];
    let snapshot = executor.snapshot();
    for (child, script) in children.iter().zip(&scripts) {
        assert_eq!(snapshot.scope(child.id()).unwrap().created_at(), place);
        assert_eq!(snapshot.coroutine(script.id()).unwrap().spawned_at(), place);
    }
    executor.on_panic(move |report| log(report.spawned_at() == place));
    executor.flush();
    assert_trace("true true");
}

#[test]
fn a_panic_report_has_the_scopes_of_its_coroutine_innermost_first() {
    let (mut executor, outer) = start_with_scope();
    let inner = outer.new_child();
    let expected = [inner.id(), outer.id(), executor.root_scope().id()];
    executor.on_panic(move |report| log(report.scopes() == expected));
    inner.spawn(fail("in the body"));
    inner.spawn(hold(on_drop(|| panic!("as its scope is dropped"))));
    executor.flush();
    drop(outer);
    assert_trace("true true");
}

fn start_with_manual_scope() -> (Executor, Scope) {
    let (executor, scope) = start_with_scope();
    scope.set_manual(true);
    (executor, scope)
}

#[test]
fn run_phase_in_resumes_only_the_phases_waiters_in_its_scope_and_what_they_start() {
    let (mut executor, scope) = start_with_manual_scope();
    let paused = scope.new_child();
    let outside = executor.spawn(wait_phase(Phase::LATE));
    let sleeper = paused.spawn(wait_phase(Phase::LATE));
    scope.spawn(async {
        loop {
            wait_phase(Phase::LATE).await;
            log("late");
            spawn(async { log("child") });
        }
    });
    executor.tick(0.1);
    executor.tick_scope(&scope, 0.1);
    paused.pause();
    scope.spawn(async { log("queued") });
    // This parks the waits of the manual scope.
    executor.run_phase(Phase::FIXED);
    executor.next_wake();

    for _ in 0..2 {
        plugin::run_phase_in(&mut executor, &scope, Phase::LATE);
        executor.flush();
        assert_trace("late child");
    }
    assert!(!outside.is_done() && !sleeper.is_done());
    executor.tick_scope(&scope, 0.1);
    assert_trace("queued");
    paused.resume();
    plugin::run_phase_in(&mut executor, &scope, Phase::LATE);
    executor.run_phase(Phase::LATE);
    assert!(outside.is_done() && sleeper.is_done());
    assert_trace("late child");
}

#[test]
fn a_step_can_keep_the_real_delta_of_the_last_tick() {
    let (mut executor, scope) = start_with_manual_scope();
    for expected in ["0", "0.25"] {
        scope.spawn(async { log(real_delta()) });
        executor.tick(0.25);
        executor.tick_scope(&scope, 1.0);
        assert_trace(expected);
        plugin::keep_real_delta_in_steps(&mut executor);
    }
}

#[test]
fn a_handler_can_have_the_payload_until_it_is_replaced() {
    let (mut executor, _scope) = start_with_scope();
    plugin::on_panic_with_payload(&mut executor, |_, payload| {
        log(payload.downcast::<u8>().unwrap());
    });
    for expected in ["7", "plain"] {
        executor.spawn(async { std::panic::panic_any(7_u8) });
        executor.flush();
        assert_trace(expected);
        executor.on_panic(|_| log("plain"));
    }
}

#[test]
fn an_output_is_shown_to_the_handler_once_no_handle_can_take_it() {
    let (mut executor, scope) = start_with_scope();
    let scopes = [scope.id(), executor.root_scope().id()];
    plugin::on_unclaimed_output(&mut executor, move |mut output, site| {
        assert_eq!(
            (site.file(), plugin::current_scopes()),
            (file!(), scopes.into())
        );
        log(std::mem::take(output.downcast_mut::<String>().unwrap()));
    });
    let [detached, kept, mut taken] =
        ["detached", "kept", "taken"].map(|name| scope.spawn(async move { name.to_owned() }));
    drop(detached);
    executor.flush();
    assert_trace("detached");
    assert_eq!(taken.try_take(), Some(Ok("taken".into())));
    drop((kept, taken));
    assert_trace("kept");
}

#[test]
fn the_handler_can_tell_an_err_whatever_the_type_of_the_ok_value() {
    fn leave(executor: &mut Executor, output: impl Sized + 'static) {
        executor.spawn(async { output });
        executor.flush();
    }
    let (mut executor, _scope) = start_with_scope();
    plugin::on_unclaimed_output(&mut executor, |output, _| {
        log(output.is_err_of::<String>());
    });
    let text = String::new;
    leave(&mut executor, Err::<(), _>(text()));
    leave(&mut executor, Err::<(u8, [u64; 9]), _>(text()));
    leave(&mut executor, Err::<std::convert::Infallible, _>(text()));
    assert_trace("true true true");
    leave(&mut executor, Ok::<_, String>(7));
    leave(&mut executor, Ok::<_, String>(Err::<(), _>(text())));
    leave(&mut executor, Err::<String, _>(7));
    leave(&mut executor, Err::<(), _>(vec![text()]));
    leave(
        &mut executor,
        std::ops::ControlFlow::<(), _>::Continue(text()),
    );
    leave(&mut executor, Some(text()));
    assert_trace("false false false false false false");
}

#[test]
fn a_phase_is_in_use_from_the_first_wait_for_it() {
    let (mut executor, scope) = start_with_scope();
    let in_use =
        |it: &Executor| [Phase::LATE, Phase::FIXED].map(|p| plugin::is_phase_in_use(it, p));
    scope.spawn(wait_phase(Phase::LATE));
    assert_eq!(in_use(&executor), [false, false]);
    executor.flush();
    assert_eq!(in_use(&executor), [true, false]);
}

#[test]
fn fail_ends_a_coroutine_as_a_panic_would_and_raises_nothing() {
    let (mut executor, _scope) = start_with_scope();
    let failing = executor.spawn(async {
        let _local = on_drop(|| log("dropped"));
        next_frame().await;
        plugin::fail("no door".into()).await;
    });
    let (watcher, mut joiner) = (failing.untyped(), executor.spawn(failing));
    executor.flush();
    executor.tick(0.1);
    assert_trace("dropped");
    assert_eq!(watcher.status(), Status::Panicked);
    let error = joiner.try_take().unwrap().unwrap().unwrap_err();
    assert!(error.to_string().ends_with("failed: no door"), "{error}");
}

#[test]
fn a_coroutine_can_find_itself() {
    let (mut executor, _scope) = start_with_scope();
    assert!(plugin::current_coroutine().is_none() && plugin::current_scopes().is_empty());
    let mut handle = executor.spawn(async { plugin::current_coroutine().unwrap().id() });
    executor.flush();
    assert_eq!(handle.try_take(), Some(Ok(handle.id())));
}

#[test]
fn an_unused_scope_can_make_up_for_its_steps_in_one_go_even_during_a_run() {
    let (mut executor, clock) = start_with_scope();
    clock.set_manual(true);
    let handle = clock.handle();
    executor.spawn(async move {
        plugin::advance_unused_scope(&handle, 30, ms(300));
        handle.spawn(async {
            log(format!("{} {:?}", frame(), now()));
            wait_seconds(ms(20)).await;
            log_frame("due");
        });
    });
    executor.tick(DT);
    (0..3).for_each(|_| _ = executor.tick_scope(&clock, DT));
    assert_trace("31 310ms due@33");
}

#[test]
fn only_an_unused_manual_scope_can_make_up_for_steps() {
    let (executor, ordinary) = start_with_scope();
    let [busy, parent] = [(); 2].map(|()| executor.new_scope());
    busy.set_manual(true);
    busy.spawn(async {});
    parent.set_manual(true);
    let _child = parent.new_child();
    for scope in [ordinary, busy, parent] {
        let advance = || plugin::advance_unused_scope(&scope, 1, DT);
        assert_panics(&["advance_unused_scope", "no coroutines"], advance);
    }
}
