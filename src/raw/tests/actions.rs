//! Closures that are stored in place, and those that are too large for that.

use std::cell::RefCell;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::raw::Action;

thread_local!(static EVENTS: RefCell<Vec<String>> = RefCell::default());

/// Records an event with its contents when it is used or dropped.
struct Noisy<T: Debug>(T);

impl<T: Debug> Noisy<T> {
    fn note(&self, event: &str) {
        EVENTS.with_borrow_mut(|events| events.push(format!("{event} {:?}", self.0)));
    }
}

impl<T: Debug> Drop for Noisy<T> {
    fn drop(&mut self) {
        self.note("drop");
    }
}

fn check<T: Debug + Clone + 'static>(value: T) {
    let action = |panics: bool| {
        let noisy = Noisy(value.clone());
        match panics {
            true => Action::new(move || panic!("{:?}", { noisy }.0)),
            false => Action::new(move || noisy.note("run")),
        }
    };
    let (ran, dropped) = (format!("run {value:?}"), format!("drop {value:?}"));
    action(false).run();
    assert_eq!(EVENTS.take(), [&*ran, &*dropped]);
    drop(action(false));
    assert_eq!(EVENTS.take(), [&*dropped]);
    assert!(catch_unwind(AssertUnwindSafe(|| action(true).run())).is_err());
    assert_eq!(EVENTS.take(), [&*dropped]);
}

#[test]
fn a_closure_of_any_layout_is_run_at_most_once_and_dropped_once() {
    #[derive(Clone, Debug)]
    #[repr(align(64))]
    struct Aligned;

    check(());
    check(7_u8);
    check((1_u8, 2_u16));
    check(Box::new(5));
    check([1_usize, 2]);
    check(String::from("long"));
    check(Aligned);
}
