//! A wait for the next frame keeps to its clock when it is moved, whatever becomes of its first owner.

use corotick::*;
use futures::FutureExt;
use futures::future::LocalBoxFuture;

use crate::pause::start_with_scope;
use crate::stepping::step_times;
use crate::support::*;

/// Begins a wait in `scope` that logs each of its looks, and gives it with the coroutine that did.
fn begin_looking(
    executor: &mut Executor,
    scope: &Scope,
    is_first_wait: bool,
) -> (LocalBoxFuture<'static, ()>, Handle<()>) {
    let (place, inside) = shared(None);
    let owner = scope.spawn(async move {
        // A coroutine's first wait is stored in it, and further ones apart.
        let _first = match is_first_wait {
            true => None,
            false => Some(begun(wait_seconds(60.0)).await),
        };
        let looks = wait_for(|| {
            log("look");
            None
        });
        inside.set(Some(begun(looks.boxed_local()).await));
        hold(()).await;
    });
    executor.flush();
    assert_trace("look");
    (place.take().unwrap(), owner)
}

#[test]
fn steps_reach_a_wait_whose_first_owner_has_ended_or_lost_its_scope() {
    for case in 0..8 {
        let [is_first_wait, is_dropped, is_ticked] = [1, 2, 4].map(|bit| case & bit != 0);
        let (mut executor, parent) = start_with_scope();
        let (first, second) = (parent.new_child(), parent.new_child());
        let (looks, owner) = begin_looking(&mut executor, &first, is_first_wait);
        second.spawn(looks);
        executor.flush();
        match is_dropped {
            true => drop(first),
            false => owner.cancel(),
        }
        if is_ticked {
            executor.tick(DT);
            assert_trace("look");
        }
        step_times(&mut executor, &parent, 2, DT);
        assert_trace("look look");
    }
}

#[test]
fn a_wait_whose_first_owner_ends_early_in_a_frame_still_has_its_turn_in_it() {
    let ((mut executor, scope), (victim, inside)) =
        (start_with_scope(), shared(None::<Handle<()>>));
    executor.spawn(next_frame().map(move |()| inside.take().unwrap().cancel()));
    let (looks, owner) = begin_looking(&mut executor, &scope, true);
    victim.set(Some(owner));
    executor.spawn(looks);
    executor.flush();
    executor.tick(DT);
    assert_trace("look");
}

#[test]
fn a_wait_that_goes_on_while_its_clock_is_paused_sleeps_until_the_pause_ends() {
    let (mut executor, scope) = start_with_scope();
    let (looks, _owner) = begin_looking(&mut executor, &scope, true);
    executor.tick(DT);
    scope.pause();
    // A tick that has work, and so sees the pause.
    executor.spawn(async {});
    executor.tick(DT);
    executor.spawn(looks);
    executor.flush();
    assert_trace("look");
    assert_eq!(executor.tick(DT).resumed, 0);
    scope.resume();
    assert_eq!(executor.flush().resumed, 0);
    executor.tick(DT);
    assert_trace("look");
}
