//! One test for each row of the table of edits in docs/saving.md, in its order. Then one test for
//! each edit that the page says a replay cannot see.

use std::future::pending;

use corotick::save::{Saveable, Scripts};
use corotick::{
    frame, interval, new_scope, next_frame, race, spawn, timeline, timeout, tween, wait_frames,
    wait_seconds, wait_until_time,
};
use futures::FutureExt;
use futures::future::join;
use serde::{Deserialize, Serialize};

use super::steps::*;
use super::*;

#[test]
fn code_that_the_script_has_not_reached_may_change() {
    let saved = saved_after(2, async |cx| {
        wait_seconds(1.0).await;
        grant(cx, "gold");
    });
    let new = async |cx| {
        wait_seconds(1.0).await;
        line(cx, "thanks").await;
        grant(cx, "key");
    };
    assert_eq!(saved.ending(new), "| thanks key");
}

#[test]
fn a_running_wait_keeps_its_time_and_later_ones_have_the_new_length() {
    async fn wait(kind: u32, frames: u64) {
        let secs = frames as f32 * DT;
        match kind {
            0 => wait_seconds(secs).await,
            1 => wait_frames(frames).await,
            2 => wait_until_time((frame() + frames) as f32 * DT).await,
            3 => _ = timeout(secs, pending::<()>()).await,
            4 => tween(secs, drop).await,
            5 => _ = timeline().wait(secs).await,
            6 => _ = timeline().tween(secs, drop).await,
            _ => _ = interval(secs).tick().await,
        }
    }
    let thrice = |kind, frames| {
        move |cx| async move {
            for _ in 0..3 {
                wait(kind, frames).await;
                say(cx, frame());
            }
        }
    };
    for kind in 0..8 {
        let saved = saved_after(12, thrice(kind, 8));
        assert_eq!(saved.ending(thrice(kind, 3)), "9 | 17 20", "kind {kind}");
        assert_eq!(saved.ending(thrice(kind, 20)), "9 | 17 37", "kind {kind}");
    }
}

#[test]
fn an_interval_keeps_its_period_while_it_lives() {
    let beats = |secs: f32| {
        move |cx| async move {
            for _ in 0..2 {
                let mut beats = interval(secs);
                for _ in 0..2 {
                    beats.tick().await;
                    say(cx, frame());
                }
            }
        }
    };
    let saved = saved_after(2, beats(1.0));
    assert_eq!(saved.ending(beats(0.25)), "| 9 17 19 21");
}

#[test]
fn two_waits_that_have_shifted_are_a_mismatch() {
    let waits = |lengths: &'static [f32], has_marks| {
        move |cx: Cx<Act>| async move {
            for &secs in lengths {
                if has_marks {
                    cx.mark("lap");
                }
                wait_seconds(secs).await;
                say(cx, frame());
            }
        }
    };
    let saved = saved_after(12, waits(&[1.0, 2.0, 3.0], false));
    let words = [
        "wait_seconds(1s)",
        "wait_seconds(2s)",
        "added or cut",
        file!(),
    ];
    assert_mentions(saved.refusal(waits(&[2.0, 3.0], false)), &words);
    assert_mentions(saved.refusal(waits(&[0.5, 1.0, 2.0, 3.0], false)), &words);
    assert_eq!(saved.ending(waits(&[1.5, 2.5], false)), "9 | 25");
    assert_eq!(saved.ending(waits(&[2.0, 2.0], false)), "9 | 25");

    let marked = saved_after(12, waits(&[1.0, 2.0], true));
    assert_eq!(marked.ending(waits(&[2.0, 4.0], true)), "9 | 25");
}

#[test]
fn a_show_may_be_added_moved_or_removed() {
    let saved = saved_after(2, async |cx| {
        sound(cx, "bell");
        grant(cx, "gold");
        sound(cx, "coins");
        wait_seconds(1.0).await;
    });
    let new = async |cx| {
        sound(cx, "horn");
        grant(cx, "gold");
        wait_seconds(1.0).await;
        sound(cx, "bell");
    };
    assert_eq!(saved.ending(new), "bell gold coins | bell");
}

#[test]
fn texts_closures_and_filters_may_change() {
    let typewriter = |text: &'static str, price: u32| {
        move |cx: Cx<Act>| async move {
            let price = cx.record(|_| price).await;
            cx.event(move |&click| click < price).await;
            let type_out = |share| cx.show(|it| it.number = (share * text.len() as f32) as u32);
            tween(text.len() as f32 * DT, type_out).await;
            say(cx, format!("{text}:{price}"));
        }
    };
    let saved = saved_after(6, typewriter("Hello", 10));
    assert_eq!(saved.ending(typewriter("Welcome", 0)), "| Welcome:10");
}

#[test]
fn the_arguments_of_an_order_may_change_and_the_order_is_not_given_again() {
    let echo = |sent| {
        move |cx: Cx<Act>| async move {
            cx.send(cx.id(), sent);
            let heard = cx.event(|_| true).await;
            let again = timeout(1.0, cx.event(|&event| event == 200)).await;
            say(cx, format!("{heard} {}", again.is_ok()));
        }
    };
    assert_eq!(saved_after(2, echo(100)).ending(echo(200)), "| 100 false");
}

#[test]
fn a_type_may_gain_a_field_with_a_default_and_a_number_may_widen() {
    macro_rules! build {
        ($name:ident { $($field:tt)* }) => {
            #[derive(Clone, Debug, Default, Serialize, Deserialize)]
            struct $name { $($field)* }

            impl Saveable for $name {
                type World = String;
                type Event = Self;

                async fn run(self, cx: Cx<Self>) -> Option<Self> {
                    let seen = (cx.record(|_| self.clone()).await, cx.event(|_| true).await);
                    wait_seconds(5.0).await;
                    cx.with(|text| *text = format!("{:?}", [&self, &seen.0, &seen.1]));
                    None
                }
            }
        };
    }
    build!(Old { gold: u8 });
    build!(New {
        #[serde(default)]
        gems: u8,
        gold: u64
    });

    let (mut old, mut text) = (Scripts::new(), String::new());
    old.start(Old { gold: 7 });
    old.broadcast(Old { gold: 7 });
    old.tick(1.0, &mut text);
    let (file, mut new) = (ron::to_string(&old.save()).unwrap(), Scripts::<New>::new());
    new.load(&ron::from_str(&file).unwrap()).unwrap();
    new.tick(5.0, &mut text);
    assert_eq!(text.matches("New { gems: 0, gold: 7 }").count(), 3);
}

#[test]
fn a_line_may_be_added_and_a_save_that_is_past_it_misses_it() {
    let lines = |names: &'static [&str]| {
        move |cx| async move {
            for name in names {
                line(cx, name).await;
            }
        }
    };
    let saved = saved_after(5, lines(&["a", "b", "c"]));
    let new = lines(&["early", "a", "middle", "b", "late", "c"]);
    assert_eq!(saved.ending(new), "a b | late c");
}

async fn old_siege(cx: Cx<Act>) {
    let _guard = say_on_exit(cx, "old-guard");
    say(cx, "ladders");
    wait_seconds(1.0).await;
}

async fn new_siege(cx: Cx<Act>) {
    say(cx, cx.record(|_| "ram".to_owned()).await);
    tween(1.0, drop).await;
}

async fn first_build(cx: Cx<Act>) {
    wait_seconds(0.5).await;
    old_siege(cx).await;
}

async fn second_build(cx: Cx<Act>) {
    wait_seconds(0.5).await;
    match cx.patched("ram") {
        true => new_siege(cx).await,
        false => old_siege(cx).await,
    }
}

#[test]
fn any_edit_may_be_made_under_patched() {
    assert_eq!(saved_after(2, first_build).ending(second_build), "| ram");
    let passed = saved_after(7, first_build);
    assert_eq!(passed.ending(second_build), "ladders | old-guard");
}

#[test]
fn patched_may_become_a_mark_for_the_saves_that_took_the_new_code() {
    let third_build = async |cx: Cx<Act>| {
        wait_seconds(0.5).await;
        cx.mark("ram");
        new_siege(cx).await;
    };
    assert_eq!(saved_after(7, second_build).ending(third_build), "ram |");
    let refusal = saved_after(7, first_build).refusal(third_build);
    assert_mentions(refusal, &["\"ram\"", "cx.on_exit"]);
}

#[test]
fn a_passed_mark_that_is_removed_renamed_moved_or_added_is_a_mismatch() {
    let grants = |names: &'static [&str]| {
        move |cx| async move {
            for name in names {
                grant(cx, name);
                wait_seconds(1.0).await;
            }
        }
    };
    let saved = saved_after(12, grants(&["ore", "coal", "pay"]));
    for (new, words) in [
        (&["coal", "pay"][..], ["\"ore\"", "\"coal\""]),
        (&["iron", "coal", "pay"], ["\"ore\"", "\"iron\""]),
        (&["ore", "pay", "coal"], ["\"coal\"", "\"pay\""]),
        (&["flux", "ore", "coal", "pay"], ["\"ore\"", "\"flux\""]),
    ] {
        let refusal = saved.refusal(grants(new));
        assert_mentions(&refusal, &words);
        assert_mentions(&refusal, &[file!()]);
    }
    assert_eq!(
        saved.ending(grants(&["ore", "coal", "tip"])),
        "ore coal | tip"
    );
}

#[test]
fn a_shipped_game_may_take_up_marks() {
    let steps = |has_marks| {
        move |cx: Cx<Act>| async move {
            for name in ["a", "b", "c"] {
                for effect in ["bell", name] {
                    if has_marks {
                        _ = cx.patched(effect);
                    }
                    say(cx, effect);
                }
                cx.event(|_| true).await;
            }
        }
    };
    let saved = saved_after(5, steps(false));
    assert_eq!(saved.ending(steps(true)), "bell a bell b | bell c");
}

#[test]
fn any_other_call_that_is_added_removed_or_of_another_kind_is_a_mismatch() {
    let with_call = |kind| {
        move |cx: Cx<Act>| async move {
            let scope = new_scope();
            match kind {
                0 => {}
                1 => next_frame().await,
                2 => say(cx, "effect"),
                3 => cx.record(|_| ()).await,
                4 => drop(say_on_exit(cx, "guard")),
                5 => cx.broadcast(1),
                6 => drop(spawn(async {})),
                7 => scope.pause(),
                8 => scope.set_time_scale(2.0),
                9 => scope.set_time_scale(3.0),
                10 => scope.fast_forward(1.0),
                11 => scope.fast_forward(2.0),
                12 => cx.send(cx.id(), 1),
                13 => cx.until(|_| true).await,
                14 => cx.each_frame(|_| Some(())).await,
                15 => drop(cx.event(|_| true)),
                16 => drop(cx.events(|_| true)),
                17 => cx.join(nth_id(9)).await,
                _ => tween(DT, drop).await,
            }
            wait_seconds(9.0).await;
        }
    };
    for (old, new) in (0..19).flat_map(|old| (0..19).map(move |new| (old, new))) {
        let outcome = saved_after(3, with_call(old)).load(with_call(new));
        let is_mismatch = matches!(outcome, Err(LoadError::Mismatch { .. }));
        assert_eq!(is_mismatch, old != new, "call {old} became call {new}");
    }
}

#[test]
fn waits_may_be_combined_in_another_way_while_the_calls_stay() {
    let both = |is_race| {
        move |cx| async move {
            let (short, long) = (wait_seconds(0.5), wait_seconds(1.0));
            match is_race {
                true => race(short, long).await,
                false => _ = join(short, long).await,
            }
            say(cx, frame());
            wait_frames(9).await;
        }
    };
    assert_eq!(saved_after(2, both(true)).ending(both(false)), "| 9");
    assert_mentions(
        saved_after(6, both(true)).refusal(both(false)),
        &["no more calls"],
    );
}

#[test]
fn a_record_that_cannot_be_read_or_an_earlier_end_is_a_mismatch() {
    let saved = saved_after(2, async |cx| {
        cx.record(|_| 300_u32).await;
        pending::<()>().await;
    });
    let narrowed = async |cx: Cx<Act>| cx.record(|_| 0_u8).await;
    assert_mentions(saved.refusal(narrowed), &["u8", "300"]);
    let returns = async |cx: Cx<Act>| cx.record(|_| 0_u32).await;
    assert_mentions(saved.refusal(returns), &["returns", file!()]);
    let panics = async |cx: Cx<Act>| assert!(cx.record(|_| 0_u32).await < 9, "too rich");
    assert_mentions(saved.refusal(panics), &["panics", "too rich"]);
}

#[test]
fn another_version_is_a_mismatch() {
    let saved = saved_after(2, first_build);
    let mut play = play_of(first_build);
    set_version(1);
    assert_mentions(play.refuse(&saved.save), &["version 0", "version 1"]);
}

#[test]
fn serde_refuses_a_state_whose_variant_is_gone() {
    #[derive(Clone, Serialize, Deserialize)]
    enum Shorter {
        Second,
    }

    impl Saveable for Shorter {
        type World = ();
        type Event = u32;

        async fn run(self, _: Cx<Self>) -> Option<Self> {
            None
        }
    }

    let file = ron::to_string(&saved_after(2, first_build).save).unwrap();
    assert_mentions(
        ron::from_str::<Save<Shorter>>(&file).unwrap_err(),
        &["First"],
    );
}

/// Effects with no marks, each followed by a click.
fn unmarked(
    names: &'static [&str],
) -> impl Fn(Cx<Act>) -> futures::future::LocalBoxFuture<'static, ()> {
    move |cx| {
        Box::pin(async move {
            for name in names {
                say(cx, name);
                cx.event(|_| true).await;
            }
        })
    }
}

#[test]
fn a_replay_cannot_see_that_two_unmarked_effects_are_swapped() {
    let saved = saved_after(2, unmarked(&["gold", "key"]));
    assert_eq!(saved.ending(unmarked(&["key", "gold"])), "gold | gold");
}

#[test]
fn a_replay_cannot_see_that_two_unmarked_records_of_one_type_are_swapped() {
    let fetch = |names: [&'static str; 2], has_marks| {
        move |cx: Cx<Act>| async move {
            let mut bag = Vec::new();
            for name in names {
                if has_marks {
                    cx.mark(name);
                }
                bag.push(format!("{name}={}", cx.record(|_| name.to_owned()).await));
            }
            wait_seconds(1.0).await;
            say(cx, bag.join(" "));
        }
    };
    let saved = saved_after(2, fetch(["ore", "coal"], false));
    assert_eq!(
        saved.ending(fetch(["coal", "ore"], false)),
        "| coal=ore ore=coal"
    );
    saved_after(2, fetch(["ore", "coal"], true)).refusal(fetch(["coal", "ore"], true));
}

#[test]
fn a_replay_cannot_see_that_two_waits_of_one_kind_are_swapped_in_a_race() {
    let choose = |is_swapped, has_mark| {
        move |cx: Cx<Act>| async move {
            let yes = async { cx.event(|_| true).map(|_| "yes").await };
            let no = async { cx.event(|_| false).map(|_| "no").await };
            let answer = match is_swapped {
                false => race(yes, no).await,
                true => race(no, yes).await,
            };
            if has_mark {
                cx.mark(answer);
            }
            wait_seconds(1.0).await;
            say(cx, answer);
        }
    };
    let saved = saved_after(6, choose(false, false));
    assert_eq!(saved.ending(choose(false, false)), "| yes");
    assert_eq!(saved.ending(choose(true, false)), "| no");
    saved_after(6, choose(false, true)).refusal(choose(true, true));
}

#[test]
fn a_replay_cannot_see_that_an_effect_and_the_guard_that_undoes_it_have_changed() {
    let boost = |amount: u32| {
        move |cx: Cx<Act>| async move {
            cx.mark("boost");
            cx.with(|stage| stage.log.push(format!("+{amount}")));
            let _undo = cx.on_exit(move |stage| stage.log.push(format!("-{amount}")));
            wait_seconds(1.0).await;
        }
    };
    assert_eq!(saved_after(2, boost(5)).ending(boost(8)), "+5 | -8");

    let recorded_boost = |amount: u32| {
        move |cx: Cx<Act>| async move {
            let amount = cx.record(|_| amount).await;
            boost(amount)(cx).await;
        }
    };
    let saved = saved_after(2, recorded_boost(5));
    assert_eq!(saved.ending(recorded_boost(8)), "+5 | -5");
}

#[test]
fn a_replay_cannot_see_that_one_of_several_unmarked_steps_is_cut_or_added() {
    let saved = saved_after(5, unmarked(&["a", "b", "c", "d"]));
    assert_eq!(saved.ending(unmarked(&["b", "c", "d"])), "a b | d");
    assert_eq!(saved.ending(unmarked(&["new", "a", "b"])), "a b | b");
}

#[test]
fn a_replay_cannot_tell_a_cut_wait_before_a_line_from_a_new_line() {
    let talk = |has_pause| {
        move |cx: Cx<Act>| async move {
            if has_pause {
                wait_seconds(1.0).await;
            }
            line(cx, "hello").await;
            wait_seconds(1.0).await;
            grant(cx, "gold");
        }
    };
    assert_eq!(saved_after(2, talk(true)).ending(talk(false)), "| gold");
}

#[test]
fn a_replay_cannot_see_that_the_drops_of_two_guards_are_swapped() {
    let drops = |first: usize| {
        move |cx: Cx<Act>| async move {
            let mut guards = Vec::from(["music", "light"].map(|name| {
                cx.mark(name);
                say_on_exit(cx, name)
            }));
            drop(guards.remove(first));
            wait_seconds(1.0).await;
        }
    };
    assert_eq!(saved_after(2, drops(0)).ending(drops(1)), "music | music");
}

#[test]
fn a_replay_cannot_see_that_two_calls_of_patched_are_one_edit() {
    let rewards = |asks: u32| {
        move |cx: Cx<Act>| async move {
            let key_first = asks > 0 && cx.patched("key first");
            grant(cx, if key_first { "key" } else { "gold" });
            wait_seconds(1.0).await;
            let key_first = if asks == 2 {
                cx.patched("key first")
            } else {
                key_first
            };
            grant(cx, if key_first { "gold" } else { "key" });
        }
    };
    let saved = saved_after(2, rewards(0));
    assert_eq!(saved.ending(rewards(2)), "gold | gold");
    assert_eq!(saved.ending(rewards(1)), "gold | key");
}
