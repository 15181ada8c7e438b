use bevy_curve::prelude::*;

use crate::support::*;

#[derive(Component)]
struct Size(f32);

#[test]
fn with_component_marks_a_change_and_read_component_does_not() {
    let mut app = app();
    let entity = app.spawn(Size(1.0));
    app.start(async move {
        let has_changed = || system(|it: Query<(), Changed<Size>>| !it.is_empty(), ());
        has_changed();
        note(read_component::<Size, _>(entity, |size| size.0)?);
        note(has_changed());
        with_component::<Size, _>(entity, |size| size.0 = 2.0)?;
        note(has_changed());
        Ok(())
    });
    assert_eq!(notes(), ["1", "false", "true"]);
    assert_eq!(app.entity(entity).get::<Size>().unwrap().0, 2.0);
}

#[test]
fn an_error_names_the_component_the_entity_and_the_cause() {
    let mut app = lenient_app();
    let entity = app.spawn(Name::new("imp"));
    app.start(async move { with_component::<Size, _>(entity, |_| ()) });
    one_error(&["components::Size", "(imp) has none", file!()]);
    app.entity(entity).despawn();
    app.start(async move { read_component::<Size, _>(entity, |_| ()) });
    one_error(&[&format!("{entity} is gone")]);
}

#[test]
fn animate_follows_its_curve_and_ends_at_one() {
    let mut app = app();
    app.set_dt(Duration::from_millis(250));
    let entity = app.spawn(Size(9.0));
    let grow = animate::<Size>(entity, 1.0, EaseFunction::QuadraticIn, |size, k| size.0 = k);
    let mut handle = app.start(grow);
    for expected in [0.0, 0.0625, 0.25, 0.5625, 1.0] {
        assert_eq!(app.entity(entity).get::<Size>().unwrap().0, expected);
        assert_eq!(handle.is_done(), expected == 1.0);
        app.update();
    }
    assert_eq!(handle.try_take(), Some(Ok(())));
}

#[test]
fn animate_fails_in_the_first_frame_without_its_component() {
    let mut app = app();
    let entity = app.spawn(Size(0.0));
    app.start(async move {
        let grow = animate::<Size>(entity, 9.0, EaseFunction::Linear, |size, k| size.0 = k);
        note(grow.await.is_err());
    });
    app.entity(entity).despawn();
    app.update();
    assert_eq!(notes(), ["true"]);
}
