//! Random games: scripts that make themselves up, under a host that gives random orders.

pub mod dice;
pub mod forge;
mod script;
mod together;
pub mod world;

use std::time::Duration;

use corotick::TickReport;
use corotick::save::Scripts;

use dice::Dice;
pub use script::Random;
use world::Feature;
pub use world::World;

pub struct Game {
    pub seed: u64,
    pub scripts: Scripts<Random>,
    pub world: World,
}

impl Game {
    pub fn new(seed: u64) -> Self {
        let mut game = Self {
            seed,
            scripts: Self::empty_scripts(seed),
            world: World::new(Dice(!seed)),
        };
        let mut dice = Dice(seed);
        for _ in 0..=dice.below(4) {
            game.start(&mut dice);
        }
        game
    }

    /// `Scripts` as the game sets it up before a load. Every third game has an engine for its skips.
    pub fn empty_scripts(seed: u64) -> Scripts<Random> {
        let mut scripts = Scripts::new();
        if seed % 3 == 0 {
            scripts.set_skip_engine(|world: &mut World, dt| {
                world.count(Feature::EngineFrame);
                world.report(&[dt.to_bits().into()]);
                if world.dice.one_in(4) {
                    world.weather = world.dice.below(4);
                }
            });
        }
        scripts
    }

    fn start(&mut self, dice: &mut Dice) {
        let (seed, lives) = (dice.next() as u32, dice.below(6) as u8);
        let state = Random { seed, lives };
        let id = match self.world.ids.is_empty() || dice.one_in(2) {
            true => self.scripts.start(state),
            false => self.scripts.start_under(self.world.someone(), state),
        };
        self.world.ids.push(id);
    }

    fn flush_now_and_then(&mut self, dice: &mut Dice) {
        if dice.one_in(8) {
            let report = self.scripts.flush(&mut self.world);
            let counts = [report.resumed, report.finished, report.deferred];
            self.world.report(&counts.map(|count| count as u64));
            self.world.count(Feature::Flush);
        }
    }

    /// A tick, and then orders, so that a save has some still to apply. A flush may come first or
    /// last, so that saves are made on both sides of flushes.
    pub fn play_frame(&mut self) -> TickReport {
        self.play_frame_with(0)
    }

    /// Another `guess` gives other inputs, as a wrong prediction of the network does.
    pub fn play_frame_with(&mut self, guess: u64) -> TickReport {
        let mut dice = Dice(Dice(self.seed ^ (guess << 32)).next() ^ self.scripts.frame());
        self.flush_now_and_then(&mut dice);
        let (scripts, world) = (&mut self.scripts, &mut self.world);
        let report = match (self.seed % 4, dice.below(20)) {
            (0, _) => scripts.tick(1.0_f32 / 60.0, world),
            (_, 0) => scripts.tick(dice.pick(&[0.0, 0.5, f64::NAN, 1e-9]), world),
            (1, _) => scripts.tick(1.0_f32 / (20 + dice.below(300)) as f32, world),
            _ => scripts.tick(Duration::from_nanos(dice.below(60_000_000).into()), world),
        };
        if dice.one_in(4) {
            self.world.weather = dice.below(4);
        }
        while dice.one_in(3) {
            self.give_order(&mut dice);
        }
        self.flush_now_and_then(&mut dice);
        report
    }

    fn give_order(&mut self, dice: &mut Dice) {
        let whom = self.world.someone();
        match dice.below(25) {
            0 | 1 => self.start(dice),
            2 => self.scripts.stop(whom),
            3..=6 => self.scripts.broadcast(dice.below(4)),
            7 | 8 => self.scripts.set_paused(whom, true),
            9..=13 => self.scripts.set_paused(whom, false),
            14 | 15 => self.scripts.set_time_scale(whom, dice.scale()),
            16 | 17 => self.scripts.skip(whom),
            18 => self.scripts.stop_skipping(whom),
            _ => self.scripts.send(whom, dice.below(4)),
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        postcard::to_allocvec(&self.scripts.save()).unwrap()
    }
}
