//! Saves that are altered and then given a right checksum, to reach all that lies behind it.

use corotick::save::{LoadError, Mismatch, Save, Saveable, Scripts};

use super::{Game, Random};

/// What postcard makes of a save: its version, journals, states and events.
type Layout = (u32, Vec<u8>, Vec<Random>, Vec<u32>);

/// Loads a forged save, and plays on if that works. It panics if corotick misbehaves.
///
/// Three bytes of `recipe` choose a game, a frame and how a mismatch is mended, and each further four make one edit.
pub fn load_forged(recipe: &[u8]) -> Result<(), LoadError> {
    let ([low, high, frames], edits) = recipe.split_first_chunk().unwrap_or((&[0; 3], &[]));
    let mut game = Game::new(u16::from_le_bytes([*low, *high]).into());
    (0..frames % 24).for_each(|_| _ = game.play_frame());
    let honest = game.bytes();

    let mut layout: Layout = postcard::from_bytes(&honest).unwrap();
    layout.1.truncate(layout.1.len() - 4);
    edits
        .chunks_exact(4)
        .for_each(|edit| apply(edit, &mut layout));
    layout.1.extend(crc32fast::hash(&layout.1).to_le_bytes());
    let Ok(save) = postcard::from_bytes::<Save<Random>>(&postcard::to_allocvec(&layout).unwrap())
    else {
        return Ok(());
    };

    let outcome = game.scripts.load(&save);
    if let Err(error) = &outcome {
        assert!(!error.to_string().contains("panics"), "{error}");
        assert_eq!(game.bytes(), honest, "a failed load changed the scripts");
    }
    if let Err(LoadError::Mismatch { .. }) = outcome {
        let restart = |old: &Mismatch<Random>| Some(old.state().clone());
        game.scripts.load_with(&save, restart).unwrap();
        if frames / 24 % 4 != 0 {
            assert!(!game.scripts.load_anyway(&save).unwrap().is_empty());
        }
    }
    // Whatever has loaded must give saves that load, at once and later.
    for _ in 0..2 {
        let save: Save<Random> = postcard::from_bytes(&game.bytes()).unwrap();
        Scripts::new().load(&save).unwrap();
        (0..2).for_each(|_| _ = game.play_frame());
    }
    outcome
}

/// Gives the postcard `file` a right checksum and loads it, with `load` and with `load_anyway`. Whatever
/// loads is played on, and must give saves that load. It panics if corotick misbehaves.
///
/// Returns what `load` returned, or `None` if serde refused the file.
pub fn load_resealed<S>(file: &[u8]) -> Option<Result<(), LoadError>>
where
    S: Saveable<World: Default>,
{
    let ((version, journals), rest) = postcard::take_from_bytes::<(u32, &[u8])>(file).ok()?;
    let (contents, _) = journals.split_last_chunk::<4>()?;
    let journals = [contents, &crc32fast::hash(contents).to_le_bytes()].concat();
    let file = [&postcard::to_allocvec(&(version, journals)).unwrap(), rest].concat();
    let save: Save<S> = postcard::from_bytes(&file).ok()?;

    let mut scripts = Scripts::new();
    let outcome = scripts.load(&save);
    if let Err(error) = &outcome {
        assert!(!error.to_string().contains("panics"), "{error}");
    }
    if let Err(LoadError::Mismatch { .. }) = outcome {
        assert!(!scripts.load_anyway(&save).unwrap().is_empty());
    }
    for _ in 0..2 {
        let file = postcard::to_allocvec(&scripts.save()).unwrap();
        (Scripts::<S>::new().load(&postcard::from_bytes(&file).unwrap())).unwrap();
        scripts.tick(0.02, &mut S::World::default());
    }
    Some(outcome)
}

fn apply(edit: &[u8], (_, journals, states, events): &mut Layout) {
    let place = usize::from(u16::from_le_bytes([edit[1], edit[2]])) % (journals.len() + 1);
    let (value, end) = (edit[3], (place + 1).min(journals.len()));
    match edit[0] % 12 {
        0..=3 => _ = journals.splice(place..end, [value]),
        4 | 5 => (journals[place..end].iter_mut()).for_each(|byte| *byte ^= 1 << (value % 8)),
        6 => journals.insert(place, value),
        7 => _ = journals.drain(place..end),
        // A number that is as large as can be, in place of one byte or of as many as it takes.
        8 | 9 => {
            let huge = [[0xff; 8].as_slice(), &[value | 0x80, value % 2]].concat();
            let end = if edit[0] % 2 == 0 {
                end
            } else {
                journals.len().min(place + 10)
            };
            journals.splice(place..end, huge);
        }
        10 => states
            .iter_mut()
            .take(1)
            .for_each(|state| state.seed ^= u32::from(value)),
        _ => events.resize(usize::from(value % 4), 0),
    }
}
