//! `cx.record`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Debug;
use std::net::SocketAddr;

use corotick::save::{NESTING_LIMIT, Save};
use corotick::{next_frame, tween};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::support::*;

/// What the script makes of a recorded value, which must be the same live and after a load.
fn seen<T>(value: fn() -> T, show: fn(&T) -> String) -> String
where
    T: Serialize + DeserializeOwned + 'static,
{
    let mut play = Play::of(move |_, cx| async move {
        let value = cx.record(|_| value()).await;
        loop {
            say(cx, show(&value));
            next_frame().await;
        }
    });
    play.start();
    let live = play.hear(1);
    let json = serde_json::to_string(&play.scripts.save()).unwrap();
    (play.scripts.load(&serde_json::from_str(&json).unwrap())).unwrap();
    assert_eq!(play.hear(1), live);
    live.concat()
}

fn assert_exact<T: Serialize + DeserializeOwned + Debug + 'static>(value: fn() -> T) {
    let show = |value: &T| format!("{value:?}");
    assert_eq!(seen(value, show), show(&value()));
}

#[test]
fn floats_are_exact_to_the_bit_in_json() {
    assert_exact(|| (0.1_f32, 0.1_f64, -0.0_f32, f64::INFINITY, 5e-324_f64));
    let nan = || f64::from_bits(0x7ff8_0000_dead_beef);
    let bits = seen(nan, |nan| format!("{:x}", nan.to_bits()));
    assert_eq!(bits, "7ff80000deadbeef");
}

#[test]
fn values_of_every_shape_come_back_as_they_were() {
    #[derive(Debug, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Loose {
        Number(u32),
        Place { x: f32, y: f32 },
    }

    assert_exact(|| (u64::MAX, i128::MIN, 'é', String::from("naïve"), ()));
    assert_exact(|| BTreeMap::from([((1_u8, 2_u8), vec![Act::Count(3), Act::First])]));
    assert_exact(|| [Loose::Number(1), Loose::Place { x: 0.1, y: 2.0 }]);
    assert_exact(|| [None, Some(None), Some(Some(1_u8))]);
    assert_exact(|| {
        (
            Some(None::<u8>),
            -1,
            0.5,
            f32::NAN,
            true,
            "é".to_owned(),
            u128::MAX,
        )
    });
    assert_exact(|| (Some(()), None::<()>, Ok::<(), ()>(())));
}

#[test]
fn values_that_serde_buffers_come_back_as_they_were() {
    #[derive(Debug, Serialize, Deserialize)]
    struct Nobody;

    #[derive(Debug, Serialize, Deserialize)]
    struct Parts {
        slot: Option<Option<u8>>,
        done: Option<()>,
        host: SocketAddr,
        acts: [Act; 2],
        nobody: Nobody,
        by_number: BTreeMap<u8, char>,
    }

    #[derive(Debug, Serialize, Deserialize)]
    struct Flat {
        outer: Option<Option<u8>>,
        #[serde(flatten)]
        parts: Parts,
    }

    #[derive(Debug, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        Some(Parts),
    }

    #[derive(Debug, Serialize, Deserialize)]
    #[serde(tag = "kind", content = "data")]
    enum Adjacent {
        Pair(Option<()>, Parts),
    }

    #[derive(Debug, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Loose {
        Nobody(Nobody),
        Some(Parts),
    }

    fn parts() -> Parts {
        Parts {
            slot: Some(None),
            done: Some(()),
            host: SocketAddr::from(([192, 0, 2, 1], 80)),
            acts: [Act::Count(1), Act::Second],
            nobody: Nobody,
            by_number: [(1, 'a')].into(),
        }
    }

    assert_exact(|| Flat {
        outer: Some(None),
        parts: parts(),
    });
    assert_exact(|| (Tagged::Some(parts()), Adjacent::Pair(Some(()), parts())));
    assert_exact(|| (Some(()), [Loose::Nobody(Nobody), Loose::Some(parts())]));
}

fn panic_of_recording<T: Serialize + DeserializeOwned + 'static>(value: fn() -> T) -> String {
    let mut play = Play::of(move |_, cx| async move {
        cx.record(|_| value()).await;
        None
    });
    play.start();
    panic_of(|| play.tick())
}

#[test]
fn a_tuple_struct_that_skips_a_field_is_exact_or_panics() {
    #[derive(Debug, Serialize, Deserialize)]
    #[serde(bound = "A: Serialize + DeserializeOwned, B: Serialize + DeserializeOwned + Default")]
    struct First<A, B>(
        #[serde(default, skip_serializing_if = "Option::is_none")] Option<A>,
        #[serde(default)] B,
    );

    #[derive(Debug, Serialize, Deserialize)]
    struct Last(
        u8,
        #[serde(default, skip_serializing_if = "Option::is_none")] Option<u8>,
    );

    #[derive(Debug, Serialize, Deserialize)]
    struct Both(
        #[serde(default, skip_serializing_if = "Option::is_none")] Option<u8>,
        #[serde(default, skip_serializing_if = "Option::is_none")] Option<u8>,
    );

    assert_exact(|| (First(Some(1_u8), 9_u8), Last(9, None), Both(None, None)));
    for message in [
        panic_of_recording(|| First(None::<u8>, 9_u8)),
        panic_of_recording(|| Both(None, Some(9))),
    ] {
        assert_mentions(message, &["cx.record", "skip_serializing_if"]);
    }
}

#[test]
fn an_untagged_variant_that_would_come_back_as_another_panics() {
    #[derive(Debug, Serialize, Deserialize)]
    struct Gold(u8);

    #[derive(Debug, Serialize, Deserialize)]
    struct Wood(u8);

    #[derive(Debug, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Either<A, B> {
        A(A),
        B(B),
    }

    /// The type names in a field that is never read may differ, but those in the other fields may not.
    #[derive(Debug, Serialize, Deserialize)]
    struct Chest {
        #[serde(skip_deserializing)]
        last_taken: Option<Gold>,
        loot: Either<Gold, Wood>,
    }

    fn chest(loot: Either<Gold, Wood>) -> Chest {
        let last_taken = Some(Gold(1));
        Chest { last_taken, loot }
    }

    let shown = seen(|| chest(Either::A(Gold(5))), |it| format!("{it:?}"));
    assert_eq!(shown, "Chest { last_taken: None, loot: A(Gold(5)) }");
    assert_exact(|| (Either::<u8, u32>::B(500), Either::<Gold, Wood>::A(Gold(5))));
    for message in [
        panic_of_recording(|| Either::<u8, u32>::B(5)),
        panic_of_recording(|| Either::<f64, i64>::B(5)),
        panic_of_recording(|| Either::<Gold, Wood>::B(Wood(5))),
        panic_of_recording(|| chest(Either::B(Wood(5)))),
    ] {
        assert_mentions(message, &["another value", "untagged"]);
    }
}

/// docs/saving.md lists these two under "What can be recorded".
#[test]
fn values_that_serde_writes_alike_come_back_as_the_first_of_them_live_and_in_a_replay() {
    #[derive(Debug, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Coin {
        Gold(u8),
        Silver(u8),
    }

    #[derive(Debug, Serialize, Deserialize)]
    struct Pair(
        #[serde(default, skip_serializing_if = "Option::is_none")] Option<u8>,
        #[serde(default, skip_serializing_if = "Option::is_none")] Option<u8>,
    );

    #[derive(Debug, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Loose {
        Pair(Pair),
    }

    let coin = seen(|| Coin::Silver(5), |it| format!("{it:?}"));
    assert_eq!(coin, "Gold(5)");
    let pair = seen(|| Loose::Pair(Pair(None, Some(9))), |it| format!("{it:?}"));
    assert_eq!(pair, "Pair(Pair(Some(9), None))");
}

#[derive(Debug, Serialize, Deserialize)]
enum Tree {
    Leaf,
    Node(Box<Tree>),
}

fn tree(levels: usize) -> Tree {
    (1..levels).fold(Tree::Leaf, |tree, _| Tree::Node(Box::new(tree)))
}

#[test]
fn a_value_may_be_nested_up_to_the_limit() {
    assert_exact(|| tree(NESTING_LIMIT));
    for value in [|| tree(NESTING_LIMIT + 1), || tree(2 * NESTING_LIMIT)] {
        assert_mentions(panic_of_recording(value), &["nested more than 256"]);
    }
}

#[test]
fn a_saved_value_that_is_nested_too_deeply_is_refused() {
    /// Serde reads this type without end from any value that is not `None`.
    #[derive(Serialize, Deserialize)]
    struct Chain(Option<Box<Chain>>);

    let journal = |tokens: Vec<u8>| postcard::to_allocvec(&(1_u8, 1_u64, 18_u8, tokens)).unwrap();
    let save = |tokens| -> Save<Act> {
        let script = (
            0_u8,
            0_u64,
            0_u32,
            None::<()>,
            false,
            false,
            journal(tokens),
        );
        let mut journals = postcard::to_allocvec(&((1_u64, 1_u64, 1_u64), script)).unwrap();
        journals.extend(crc32fast::hash(&journals).to_le_bytes());
        let fields = (2_u32, journals, vec![Act::First], Vec::<u32>::new());
        postcard::from_bytes(&postcard::to_allocvec(&fields).unwrap()).unwrap()
    };
    let mut play = Play::of(async |_, cx| {
        cx.record(|_| tree(1)).await;
        None
    });
    let nodes = b"\x15\x11\x04Node".repeat(1_000_000);
    assert_mentions(play.refuse(&save(nodes)), &["nested more than 256"]);
    let mut play = Play::of(async |_, cx| {
        cx.record(|_| Chain(None)).await;
        None
    });
    assert_mentions(play.refuse(&save(vec![0])), &["nested more than 256"]);
}

#[test]
fn a_skipped_field_is_missing_live_too() {
    #[derive(Serialize, Deserialize)]
    struct Cached(#[serde(skip)] u32, u32);

    let show = |value: &Cached| format!("{} {}", value.0, value.1);
    assert_eq!(seen(|| Cached(1, 2), show), "0 2");
}

#[test]
fn a_field_that_is_skipped_in_one_direction_does_not_shift_the_others() {
    #[derive(Debug, Serialize, Deserialize)]
    struct Unread {
        #[serde(skip_deserializing)]
        cache: u32,
        gold: u32,
    }

    #[derive(Debug, Serialize, Deserialize)]
    struct Unwritten {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        name: Option<u8>,
        #[serde(skip_deserializing)]
        cache: u8,
        low: u8,
        high: u8,
        done: Option<()>,
    }

    let unread = || Unread { cache: 5, gold: 7 };
    let shown = seen(unread, |value| format!("{} {}", value.cache, value.gold));
    assert_eq!(shown, "0 7");
    let unwritten = || Unwritten {
        name: None,
        cache: 1,
        low: 2,
        high: 1,
        done: None,
    };
    let show = |it: &Unwritten| format!("{:?} {} {}", it.name, it.low, it.high);
    assert_eq!(seen(unwritten, show), "None 2 1");
}

#[test]
fn nested_options_are_exact_in_a_hash_map_too() {
    type Slots = (HashMap<u8, Option<Option<u8>>>, HashSet<u8>);
    let slots = || -> Slots {
        let map = (0..40).map(|key| (key, Some((key % 2 == 0).then_some(key))));
        (map.collect(), (0..40).collect())
    };
    let show = |(map, _): &Slots| format!("{:?}", BTreeMap::from_iter(map));
    assert_eq!(seen(slots, show), show(&slots()));
}

#[test]
fn the_type_of_a_record_can_be_named() {
    let mut play = Play::of(async |_, cx| {
        say(cx, cx.record::<u64>(|stage| stage.number.into()).await);
        None
    });
    play.start();
    assert_eq!(play.hear(1), ["0"]);
}

#[test]
fn a_value_that_cannot_be_read_back_panics_at_once() {
    #[derive(Serialize, Deserialize)]
    struct OneWay {
        #[serde(skip_serializing)]
        _lost: u32,
    }

    let mut play = Play::of(async |_, cx| {
        cx.record(|_| OneWay { _lost: 1 }).await;
        None
    });
    play.start();
    assert_mentions(panic_of(|| play.tick()), &["cx.record", "OneWay", "_lost"]);
}

#[test]
fn a_tween_adds_a_few_bytes_a_frame_however_many_its_effects() {
    let mut play = Play::of(async |_, cx| {
        tween(1e3, |_| (0..100).for_each(|_| cx.with(|_| {}))).await;
        None
    });
    let id = play.start();
    play.hear(2);
    let before = play.scripts.journal_len(id);
    play.hear(100);
    assert_eq!(play.scripts.journal_len(id) - before, 300);
}
