//! Puts the page together: its markup, styles and scripts, and the recording as JSON.
//!
//! Text from the game gets into the page only through [`write_text`], inside the JSON. The scripts
//! put it on screen only as text nodes and canvas text, never as markup.

use std::fmt::Write;

use super::describe::History;
use super::encoding::{write_base64, write_list, write_text};
use super::window::Window;

const MARKUP: &str = include_str!("page/page.html");
const STYLES: &str = include_str!("page/page.css");
/// The scripts share one global scope. Only the last one does anything as it loads.
const SCRIPTS: &str = concat!(
    "\"use strict\";\n",
    include_str!("page/states.js"),
    include_str!("page/recording.js"),
    include_str!("page/words.js"),
    include_str!("page/rows.js"),
    include_str!("page/findings.js"),
    include_str!("page/draw.js"),
    include_str!("page/panel.js"),
    include_str!("page/timeline.js"),
    include_str!("page/main.js"),
);

pub(super) fn page(window: &Window, history: &History) -> String {
    let mut page = format!("{MARKUP}<style>\n{STYLES}</style>\n");
    page += "<script id=\"recording\" type=\"application/json\">";
    write_recording(&mut page, window, history);
    _ = write!(page, "</script>\n<script>\n{SCRIPTS}</script>\n");
    page
}

/// Adds the JSON that `page/recording.js` describes as `RecordingJson`.
fn write_recording(json: &mut String, window: &Window, history: &History) {
    let positions = window.positions();
    _ = write!(json, "{{\"first\":{},\"frames\":", positions.start);
    write_list(json, window.frames(), |json, frame| {
        _ = write!(json, "[{},{}]", frame.number, frame.now.as_micros());
    });
    *json += ",\"notes\":";
    write_list(json, window.notes(), |json, (position, text)| {
        _ = write!(json, "[{position},");
        write_text(json, text);
        json.push(']');
    });
    *json += ",\"places\":";
    history.tables.places.write_json(json);

    // The page gets only the states that its spans have, numbered in the order of their first uses.
    let states = &history.tables.states;
    let (mut used, mut new_numbers, mut spans) = (Vec::new(), Vec::new(), 0_usize);
    let mut renumber = |state: usize| {
        spans += 1;
        new_numbers.resize(new_numbers.len().max(state + 1), None);
        *new_numbers[state].get_or_insert_with(|| {
            used.push(state);
            used.len() - 1
        })
    };
    *json += ",\"coroutines\":";
    write_base64(
        json,
        &history.coroutines.export(&positions, states, &mut renumber),
    );
    *json += ",\"scopes\":";
    write_base64(
        json,
        &history.scopes.export(&positions, states, &mut renumber),
    );
    *json += ",\"troubles\":";
    write_base64(
        json,
        &history.troubles.export(&positions, states, &mut renumber),
    );
    _ = write!(json, ",\"spans\":{spans},\"states\":");
    write_list(json, used, |json, state| states.write_json(state, json));
    json.push('}');
}
