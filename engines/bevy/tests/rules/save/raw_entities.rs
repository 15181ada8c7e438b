//! A raw `Entity` would name another entity after a load, so it may not get into a save.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;

use super::*;

#[derive(Clone, Serialize, Deserialize)]
enum Plan {
    Wait,
    Chase { prey: Option<Entity> },
}

#[derive(Clone, Serialize, Deserialize)]
enum Careless {
    Records,
    Watches,
    Returns,
    Sends,
    Listens,
    Has(Plan),
}

impl Saveable for Careless {
    type World = World;
    type Event = Plan;

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        let prey = Some(Entity::PLACEHOLDER);
        match self {
            Self::Records => _ = cx.record(|world| cx.entity(world)).await,
            Self::Watches => _ = cx.each_frame(move |world| Some(cx.entity(world))).await,
            Self::Returns => return Some(Self::Has(Plan::Chase { prey })),
            Self::Sends => {
                let echo = cx.event(|_| true);
                cx.send(cx.id(), Plan::Chase { prey });
                echo.await;
            }
            Self::Listens => _ = cx.event(|_| true).await,
            Self::Has(_) => {}
        }
        cx.with(|_| note("accepted"));
        None
    }
}

#[test]
fn it_is_refused_in_a_record_a_state_and_an_event() {
    let mut app = lenient_app();
    app.add_saveable::<Careless>(Update);
    let chase = Plan::Chase { prey: None };
    let cases = [
        (Careless::Records, file!()),
        (Careless::Watches, file!()),
        (Careless::Returns, "the state"),
        (Careless::Has(chase.clone()), "the state"),
        (Careless::Sends, "the event"),
    ];
    for (state, place) in cases {
        app.spawn(SavedScript::new(state));
        app.update();
        one_error(&[place, "bevy_ecs::entity::Entity`", "`EntityKey`"]);
    }

    let listener = app.spawn(SavedScript::new(Careless::Listens));
    app.entity(listener)
        .send_to_script::<Careless>(chase.clone());
    one_error(&["the event", "`EntityKey`"]);
    app.world_mut().broadcast_to_scripts::<Careless>(chase);
    one_error(&["the event", "`EntityKey`"]);
    app.update();
    assert_eq!(notes(), NOTHING);

    app.entity(listener).send_to_script::<Careless>(Plan::Wait);
    app.update();
    assert_eq!((notes(), errors().len()), (vec!["accepted".into()], 0));
}

#[derive(Clone, Serialize, Deserialize)]
struct Holds<T>(T);

impl<T: Clone + Serialize + DeserializeOwned + 'static> Saveable for Holds<T> {
    type World = World;
    type Event = ();

    async fn run(self, _: Cx<Self>) -> Option<Self> {
        None
    }
}

fn is_refused<T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static>(value: T) -> bool {
    let mut app = lenient_app();
    app.add_saveable::<Holds<T>>(Update);
    app.spawn(SavedScript::new(Holds(value)));
    app.update();
    !errors().is_empty()
}

#[test]
fn it_is_found_at_any_depth_and_similar_types_are_accepted() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Target(Entity);
    #[derive(Clone, Serialize, Deserialize)]
    struct Flat {
        #[serde(flatten)]
        plans: BTreeMap<String, Vec<(u8, Target)>>,
    }
    #[derive(Clone, Serialize, Deserialize)]
    struct Squad {
        members: Vec<Entity>,
    }

    let plans = [("a".into(), vec![(1, Target(Entity::PLACEHOLDER))])].into();
    assert!(
        is_refused(Flat { plans })
            && is_refused(Squad {
                members: Vec::new()
            })
    );
    let key: EntityKey = ron::from_str("5").unwrap();
    assert!(!is_refused((
        key,
        Entity::PLACEHOLDER.to_bits(),
        Plan::Wait
    )));
}
