use bevy_ecs::reflect::{AppTypeRegistry, ReflectComponent};

use super::*;

#[test]
fn a_key_stays_with_its_entity_and_is_not_given_to_another() {
    let mut app = app();
    let [first, second, third] = [(); 3].map(|()| app.spawn(()));
    let keys = [app.key(first), app.key(second)];
    assert_eq!(app.key(first), keys[0]);
    app.entity(first).insert(Disabled);
    app.entity(second).despawn();
    assert_eq!(
        keys.map(|key| app.world().entity_of(key)),
        [Some(first), None]
    );
    assert!(keys[0] < keys[1] && keys[1] < app.key(third));
    assert!(panic_text(|| app.key(second)).contains("is gone"));
}

#[test]
fn a_key_from_a_file_or_a_scene_is_found_and_is_not_given_out_again() {
    let key: EntityKey = ron::from_str("5").unwrap();
    let mut scene = World::new();
    let original = scene.spawn(key).id();

    let mut app = app();
    let [entity, other] = [(); 2].map(|()| app.spawn(()));
    let registry = app.world().resource::<AppTypeRegistry>().clone();
    let registry = registry.read();
    let component = registry.get_type_data::<ReflectComponent>(std::any::TypeId::of::<EntityKey>());
    (component.unwrap()).copy(&scene, app.world_mut(), original, entity, &registry);
    assert_eq!(
        app.world().resource::<EntityKeys>().entity_of(key),
        Some(entity)
    );
    assert!(app.key(other) > key);
}

#[test]
fn a_key_that_two_entities_keep_names_the_newer_and_is_reported_once() {
    let mut app = with_acts(lenient_app());
    let old = app.spawn(Name::new("old"));
    let key = app.key(old);
    let new = app.spawn((key, Name::new("new")));
    app.update();
    assert_eq!((app.world().entity_of(key), errors().len()), (Some(new), 0));
    app.frames(5);
    one_error(&["(old)", "(new)", "EntityKey"]);
    app.entity(new).despawn();
    assert_eq!(app.world().entity_of(key), Some(old));
}
