//! Chooses the version of a function that `hot_call` starts.
//!
//! A future that old code has made cannot be given to the new code, because an edit moves the fields
//! of the future. So the new code makes the future itself, and boxes it.

use std::alloc::Layout;
use std::any::type_name;
use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use futures::future::LocalBoxFuture;

use super::call::AsyncFunction;
use crate::raw::{loan, patches};

/// One version of a function.
struct Version<F, Arguments, Output> {
    start: fn(F, Arguments) -> LocalBoxFuture<'static, Output>,
    /// The layouts of the function, the arguments and the output.
    layouts: [Layout; 3],
}

/// The version that was compiled together with this copy of `version`. `Output` is a parameter so that
/// a function with another output has another symbol, and is not taken for a new version.
#[inline(never)]
fn version<F, Arguments, Output>() -> Version<F, Arguments, Output>
where
    F: AsyncFunction<Arguments, Output = Output>,
    Arguments: 'static,
{
    Version {
        start: |function, arguments| Box::pin(function.start(arguments)),
        layouts: [
            Layout::new::<F>(),
            Layout::new::<Arguments>(),
            Layout::new::<Output>(),
        ],
    }
}

pub(super) fn start<F: AsyncFunction<Arguments>, Arguments: 'static>(
    function: F,
    arguments: Arguments,
) -> LocalBoxFuture<'static, F::Output> {
    let own = version::<F, Arguments, F::Output>;
    let chosen = choose(own).unwrap_or_else(|reason| {
        let name = type_name::<F>();
        warn_once(format!("`{name}` keeps its old code, because {reason}"));
        own()
    });
    (chosen.start)(function, arguments)
}

/// The newest version of `own`, or the reason why that version cannot be used.
fn choose<F, Arguments, Output>(
    own: fn() -> Version<F, Arguments, Output>,
) -> Result<Version<F, Arguments, Output>, String> {
    let (count, newest) = {
        let patches = patches::lock();
        (patches.count(), patches.newest(own))
    };
    if count == 0 {
        return Ok(own());
    }
    let newest = newest.ok_or(
        "the patch has no new version of it. If it is new, or has another name or signature, \
         restart the game",
    )?();
    if newest.layouts != own().layouts {
        return Err(
            "the type of an argument or of its output has changed: restart the game".into(),
        );
    }
    // A patch compiles the crate of `F` again, so the types of that crate are the ones that can change.
    match loan::changed_type(crates_in(type_name::<F>()).next()) {
        Some(name) => Err(format!("the type `{name}` has changed: restart the game")),
        None => Ok(newest),
    }
}

/// The crate of each path in a type's name, such as `alloc` and `live` in `alloc::vec::Vec<live::Bat>`.
pub(crate) fn crates_in(type_name: &str) -> impl Iterator<Item = &str> {
    let paths = type_name.split(|it: char| !(it.is_alphanumeric() || it == '_' || it == ':'));
    paths.filter_map(|path| Some(path.split_once("::")?.0))
}

/// Prints `message`, unless it has been printed since the last patch.
fn warn_once(message: String) {
    static PRINTED: Mutex<BTreeSet<(usize, String)>> = Mutex::new(BTreeSet::new());
    let key = (patches::lock().count(), message.clone());
    if (PRINTED.lock().unwrap_or_else(PoisonError::into_inner)).insert(key) {
        eprintln!("corotick: {message}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::raw::patches::by_hand::Patch;
    use crate::{Executor, Handle, hot_call, lend, next_frame};

    async fn attack(power: u32) -> String {
        next_frame().await;
        format!("{power} of build 0")
    }

    /// `attack` as build `N` has it.
    fn build<F, const N: u32>() -> Version<F, (u32,), String> {
        Version {
            start: |_, (power,)| {
                Box::pin(async move {
                    next_frame().await;
                    format!("{power} of build {N}")
                })
            },
            layouts: [
                Layout::new::<F>(),
                Layout::new::<(u32,)>(),
                Layout::new::<String>(),
            ],
        }
    }

    fn patch<F>(_: F, new: fn() -> Version<F, (u32,), String>) -> Patch
    where
        F: AsyncFunction<(u32,), Output = String>,
    {
        Patch::default().with(version::<F, _, _>, new)
    }

    fn finish(executor: &mut Executor, mut handle: Handle<String>) -> String {
        (0..2).for_each(|_| _ = executor.tick_with(0.1, &mut 0_u8));
        handle.try_take().unwrap().unwrap()
    }

    fn attack_now() -> String {
        let mut executor = Executor::new();
        let handle = executor.spawn(hot_call(attack, (7,)));
        finish(&mut executor, handle)
    }

    #[test]
    fn a_running_call_keeps_its_code_and_the_next_call_gets_the_new_code() {
        let mut executor = Executor::new();
        let both = executor.spawn(async {
            let first = hot_call(attack, (1,)).await;
            format!("{first}, {}", hot_call(attack, (2,)).await)
        });
        executor.tick(0.1);
        patch(attack, build::<_, 1>).apply();
        assert_eq!(finish(&mut executor, both), "1 of build 0, 2 of build 1");
        assert_eq!(attack_now(), "7 of build 1");
    }

    #[test]
    fn a_caller_from_an_earlier_patch_gets_the_newest_patch() {
        fn start_from_build_1<F>(function: F) -> LocalBoxFuture<'static, String> {
            (choose(build::<F, 1>).unwrap().start)(function, (7,))
        }

        patch(attack, build::<_, 1>).apply();
        patch(attack, build::<_, 2>).apply();
        let mut executor = Executor::new();
        let handle = executor.spawn(start_from_build_1(attack));
        assert_eq!(finish(&mut executor, handle), "7 of build 2");
    }

    #[test]
    fn a_patch_without_the_function_is_not_used() {
        Patch::default().apply();
        assert_eq!(attack_now(), "7 of build 0");
    }

    #[test]
    fn a_patch_that_resizes_an_argument_is_not_used() {
        fn resized<F>() -> Version<F, (u32,), String> {
            let mut version = build::<F, 1>();
            version.layouts[1] = Layout::new::<(u64,)>();
            version
        }

        patch(attack, resized).apply();
        assert_eq!(attack_now(), "7 of build 0");
    }

    #[test]
    fn a_patch_that_resizes_a_lent_type_is_not_used() {
        patch(attack, build::<_, 1>).with_larger::<u16>().apply();
        assert_eq!(attack_now(), "7 of build 1");
        patch(attack, build::<_, 2>).with_larger::<u8>().apply();
        assert_eq!(attack_now(), "7 of build 0");
    }

    #[test]
    fn a_patch_that_gives_a_lent_type_another_id_is_not_used() {
        let renamed = patch(attack, build::<_, 1>).with_renamed_field::<u8>();
        renamed.apply();
        assert_eq!(attack_now(), "7 of build 0");
    }

    #[test]
    fn a_patch_that_lacks_a_lent_type_of_the_edited_crate_is_not_used() {
        struct Game;

        let mut games = vec![Game];
        patch(attack, build::<_, 1>).apply();
        assert_eq!(lend(&mut Game, attack_now), "7 of build 0");
        assert_eq!(lend(&mut games, attack_now), "7 of build 0");
        assert_eq!(lend(&mut String::new(), attack_now), "7 of build 1");
        patch(attack, build::<_, 2>).with_same::<Game>().apply();
        assert_eq!(lend(&mut Game, attack_now), "7 of build 2");
    }
}
