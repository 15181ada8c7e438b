use bevy_state::app::StatesPlugin;
use bevy_state::prelude::*;

use crate::support::*;

#[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Screen {
    #[default]
    Menu,
    Game,
}

#[derive(SubStates, Clone, Debug, Default, PartialEq, Eq, Hash)]
#[source(Screen = Screen::Game)]
struct Fighting;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct InGame;

impl ComputedStates for InGame {
    type SourceStates = Screen;

    fn compute(screen: Screen) -> Option<Self> {
        (screen == Screen::Game).then_some(Self)
    }
}

pub fn add_states(app: &mut App) {
    app.add_plugins(StatesPlugin).init_state::<Screen>();
    app.add_sub_state::<Fighting>()
        .add_computed_state::<InGame>();
}

pub fn set(world: &mut World, screen: Screen) {
    world.resource_mut::<NextState<Screen>>().set(screen);
}

/// An app that is in `Screen::Game`, and notes each later `OnEnter`.
pub fn app_in_game() -> App {
    let mut app = app_with(|app| {
        add_states(app);
        app.add_systems(OnEnter(Screen::Menu), |_: &mut World| note("enter menu"));
        app.add_systems(OnEnter(Screen::Game), |_: &mut World| note("enter game"));
    });
    set(app.world_mut(), Screen::Game);
    app.update();
    notes();
    app
}

#[test]
fn it_ends_at_once_in_that_state_and_else_in_the_frame_that_enters_it() {
    let mut app = app_with(add_states);
    app.start(async {
        wait_state(Screen::Menu).await;
        note("menu");
        wait_state(Screen::Game).await;
        note("game");
    });
    assert_eq!(notes(), ["menu"]);
    let sub_state = app.start(wait_state(Fighting));
    app.frames(3);
    assert!(notes().is_empty() && !sub_state.is_done());

    let mut next = app.world_mut().resource_mut::<NextState<Screen>>();
    next.set(Screen::Game);
    assert_eq!(app.frames_to_note(), 1);
    assert!(sub_state.is_done());
}

#[test]
fn guards_run_before_the_next_state_is_entered_whichever_plugin_came_first() {
    #[derive(Resource)]
    struct Enemies(i32);

    for is_states_plugin_first in [true, false] {
        let mut app = App::new();
        if is_states_plugin_first {
            add_states(&mut app);
        }
        app.add_plugins((TimePlugin, CorotickPlugin));
        if !is_states_plugin_first {
            add_states(&mut app);
        }
        app.insert_resource(Enemies(2));
        app.add_systems(OnEnter(Screen::Game), |mut it: ResMut<Enemies>| it.0 = 0);
        let enemy = |_| async {
            let _count = on_exit(|world: &mut World| world.resource_mut::<Enemies>().0 -= 1);
            wait_seconds(99.0).await;
        };
        app.spawn((Script::new(enemy), DespawnOnExit(Screen::Menu)));
        let when = DespawnWhen::new(|it| it.entered == Some(Screen::Game));
        app.spawn((Script::new(enemy), when));
        app.update();
        set(app.world_mut(), Screen::Game);
        app.frames(2);
        assert_eq!(
            (app.coroutines(), app.world().resource::<Enemies>().0),
            (0, 0)
        );
    }
}

#[test]
fn after_a_retry_it_waits_for_the_pending_transition() {
    let mut app = app_in_game();
    app.start(async {
        with_world(|world| set(world, Screen::Game));
        wait_state(Screen::Game).await;
        let hero = with_world(|world| world.spawn(DespawnOnExit(Screen::Game)).id());
        note("spawned");
        despawned(hero).await;
        note("despawned");
    });
    app.frames(3);
    assert_eq!(notes(), ["enter game", "spawned"]);
}

#[test]
fn it_does_not_end_in_a_sub_state_or_computed_state_whose_source_is_about_to_be_left() {
    let mut app = app_in_game();
    let [sub_state, computed] = [0, 1].map(|index| {
        app.world_mut().run_script(move || async move {
            with_world(|world| set(world, Screen::Menu));
            match index {
                0 => wait_state(Fighting).await,
                _ => wait_state(InGame).await,
            }
        })
    });
    app.frames(3);
    assert!(!sub_state.is_done() && !computed.is_done());
    set(app.world_mut(), Screen::Game);
    app.update();
    assert!(sub_state.is_done() && computed.is_done());
    assert!(app.start(wait_state(InGame)).is_done());
}

#[test]
fn a_system_that_sets_the_state_in_every_frame_does_not_starve_it() {
    let mut app = app_in_game();
    let insist =
        |mut next: ResMut<NextState<Screen>>| NextState::set_if_different(&mut next, Screen::Game);
    app.add_systems(Update, insist.before(ScriptSystems));
    let handle = app.start(wait_state(Screen::Game));
    app.update();
    assert!(handle.is_done());
}

#[test]
fn enter_state_ends_when_on_enter_has_run_also_for_the_present_state() {
    let mut app = app_in_game();
    app.start(async {
        for screen in [Screen::Menu, Screen::Menu] {
            enter_state(screen).await;
            note("entered");
        }
    });
    assert_eq!(notes(), NOTHING);
    for _ in 0..2 {
        app.update();
        assert_eq!(notes(), ["enter menu", "entered"]);
    }
}

#[test]
fn a_state_that_the_app_does_not_have_is_named() {
    let mut app = lenient_app();
    app.start(enter_state(Screen::Game));
    one_error(&["states::Screen", "init_state"]);
    let run = || app.world_mut().run_script_while(Screen::Game, || async {});
    assert!(panic_text(run).contains("init_state"));
}

#[test]
fn a_states_script_is_cancelled_before_the_next_on_enter_even_in_a_pause() {
    for (next, entered) in [(Screen::Menu, "enter menu"), (Screen::Game, "enter game")] {
        let mut app = app_in_game();
        app.world_mut()
            .commands()
            .run_script_while(Screen::Game, || async {
                spawn(guarded("child"));
                guarded("parent").await;
            });
        app.update();
        let mut next_state = app.world_mut().resource_mut::<NextState<Screen>>();
        NextState::set_if_different(&mut next_state, Screen::Game);
        app.game_time().pause();
        app.frames(3);
        assert_eq!(notes(), NOTHING);
        set(app.world_mut(), next);
        app.update();
        assert_eq!(notes(), ["parent", "child", entered]);
        assert_eq!(snapshot(app.world()).scopes().len(), 4);
    }
}

#[test]
fn a_script_that_on_enter_starts_lives_for_that_round() {
    let mut app = app_with(add_states);
    app.add_systems(OnEnter(Screen::Game), |mut commands: Commands| {
        commands.run_script_while_on(Clock::Real, Screen::Game, || chatter("round"));
    });
    app.game_time().pause();
    for _ in 0..3 {
        set(app.world_mut(), Screen::Game);
        app.frames(2);
        assert_eq!(notes(), ["round", "round"]);
    }
}

#[test]
fn a_states_script_waits_for_its_state() {
    let mut app = app_with(add_states);
    let handle = app
        .world_mut()
        .run_script_while(Fighting, || chatter("fight"));
    app.frames(3);
    for screen in [Screen::Game, Screen::Menu, Screen::Game] {
        set(app.world_mut(), screen);
        app.update();
    }
    assert_eq!((notes().len(), handle.status()), (1, Status::Cancelled));
}

#[test]
fn a_script_may_run_the_transition_itself() {
    let mut app = app_in_game();
    app.world_mut()
        .run_script_while(Screen::Game, || guarded("old"));
    app.start(async {
        next_frame().await;
        with_world(|world| {
            set(world, Screen::Menu);
            world.run_schedule(StateTransition);
        });
    });
    app.update();
    assert_eq!(notes(), ["enter menu", "old"]);
}
