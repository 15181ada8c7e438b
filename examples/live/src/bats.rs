//! The bats that circle the boss, each a saveable script.

use corotick::save::Cx;
use corotick::wait_seconds;

use crate::Enemy;

/// `main` has read this before any patch, so another number needs a restart.
pub const COUNT: u32 = 3;

pub async fn circle(cx: Cx<Enemy>) {
    for _ in 0..4 {
        wait_seconds(1.0).await;
        cx.with(|game| game.wingbeats += 1);
    }
}
