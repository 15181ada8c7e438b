use std::{env, fs, process};

use bevy_corotick::{RecorderPlugin, Recording};

use crate::support::*;

#[test]
fn each_frame_is_recorded_with_plain_and_saveable_scripts_and_notes() {
    let mut app = app_with(|app| _ = app.add_plugins(RecorderPlugin::default()));
    app.spawn((Script::new(|_| alarm("ring")), Name::new("goblin")));
    #[cfg(feature = "save")]
    {
        use crate::save::Act;
        app.add_saveable::<Act>(Update);
        app.spawn((SavedScript::new(Act::Alarm), Name::new("gremlin")));
    }
    app.frames(9);
    let mut recording = app.world_mut().non_send_mut::<Recording>();
    recording.note("a lever is pulled");
    let page = recording.to_html();
    assert_eq!(recording.len(), 10);
    assert!(page.contains("(goblin)") && page.contains("a lever is pulled"));
    assert_eq!(
        page.contains("(gremlin) #0 Act::Alarm"),
        cfg!(feature = "save")
    );
}

#[test]
fn the_page_is_written_at_an_exit_and_at_a_panic() {
    let file = env::temp_dir().join(format!("bevy_corotick-{}.html", process::id()));
    for panics in [false, true] {
        let outcome = std::panic::catch_unwind(|| {
            let mut app = app_with(|app| _ = app.add_plugins(RecorderPlugin::writing_to(&file)));
            let script = Script::new(move |_| async move {
                wait_frames(3).await;
                assert!(!panics);
            });
            app.spawn((script, Name::new("goblin")));
            app.frames(5);
        });
        assert_eq!(outcome.is_err(), panics);
        assert!(fs::read_to_string(&file).unwrap().contains("(goblin)"));
        fs::remove_file(&file).unwrap();
    }
}

#[test]
fn a_page_that_cannot_be_written_is_logged() {
    let plugin = RecorderPlugin::writing_to("no/such/folder/scripts.html");
    drop(app_with(|app| _ = app.add_plugins(plugin)));
    assert!(logs()[0].contains("no/such/folder/scripts.html"));
}
