//! A page of saveable scripts, which a rollback replaces by coroutines and scopes with other ids.

use corotick::save::{Cx, Saveable, Scripts};
use corotick::{Recorder, wait_frames, wait_seconds};
use serde::{Deserialize, Serialize};

use crate::DT;
use crate::scenes::Film;

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Enemy {
    Patrol,
    Doze,
}

impl Saveable for Enemy {
    type World = ();
    type Event = ();

    async fn run(self, _: Cx<Self>) -> Option<Self> {
        loop {
            match self {
                Self::Patrol => wait_frames(4).await,
                Self::Doze => wait_seconds(100.0).await,
            }
        }
    }
}

#[test]
fn rollback() {
    let (mut scripts, mut film) = (Scripts::new(), Film::new(Recorder::new()));
    let leader = scripts.start(Enemy::Patrol);
    scripts.start_under(leader, Enemy::Doze);
    let mut save = scripts.save();
    for step in 1..=60 {
        match step {
            10 => save = scripts.save(),
            20 => scripts.load(&save).unwrap(),
            30 => scripts.set_paused(leader, true),
            40 => scripts.set_paused(leader, false),
            50 => scripts.set_time_scale(leader, 0.25),
            _ => {}
        }
        scripts.tick(DT, &mut ());
        film.record(&scripts.snapshot());
    }
    film.write("rollback");
}
