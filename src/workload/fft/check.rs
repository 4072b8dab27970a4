//! What an engine must do, and the check of its result.

use super::reference::{self, Part};
use super::{Direction, Slabs};
use crate::error::Result;
use crate::stopwatch::{Stopwatch, Untimed};
use crate::world::World;

#[derive(Clone, Copy)]
pub enum Domain {
    Signal,
    Spectrum,
}

pub trait Engine {
    fn load(&mut self, signal: &Part) -> Result;

    /// The sums of the squared differences and of the squared expected values.
    fn compare(&mut self, domain: Domain, expected: &Part) -> Result<[f64; 2]>;

    /// Takes a lap after each stage, if it has stages.
    fn transform(&mut self, direction: Direction, watch: &mut dyn Stopwatch) -> Result;

    /// Forward and back, as fast as it can.
    fn cycle(&mut self) -> Result {
        self.transform(Direction::Forward, &mut Untimed)?;
        self.transform(Direction::Inverse, &mut Untimed)
    }

    fn scale_signal(&mut self, factor: f64) -> Result;

    fn stopwatch(&self) -> Box<dyn Stopwatch>;

    fn is_signal_in_y_slab(&self) -> bool {
        false
    }

    /// All ranks call it together.
    fn close(self: Box<Self>) -> Result {
        Ok(())
    }
}

pub struct Check<'a> {
    world: &'a World,
    signal: Part,
    spectrum: Part,
    /// What undoes a cycle's growth, so that values stay finite over any number of them.
    pub scale: f64,
}

impl<'a> Check<'a> {
    pub fn new(slabs: &Slabs, engine: &dyn Engine, world: &'a World) -> Self {
        let [signal, spectrum] = reference::fields(slabs);
        let (signal, spectrum) = match engine.is_signal_in_y_slab() {
            true => (signal.in_y_slab(slabs), spectrum.in_x_slab(slabs)),
            false => (signal.in_x_slab(slabs), spectrum.in_y_slab(slabs)),
        };
        Self { world, signal, spectrum, scale: 1.0 / slabs.points() as f64 }
    }

    /// Loads the signal, and gives the worse relative L2 error of the spectrum and the round trip.
    pub fn first_cycle(&self, engine: &mut dyn Engine) -> Result<f64> {
        engine.load(&self.signal)?;
        engine.transform(Direction::Forward, &mut Untimed)?;
        let forward = self.relative(engine.compare(Domain::Spectrum, &self.spectrum)?);
        engine.transform(Direction::Inverse, &mut Untimed)?;
        engine.scale_signal(self.scale)?;
        Ok(forward.max(self.signal_error(engine)?))
    }

    pub fn signal_error(&self, engine: &mut dyn Engine) -> Result<f64> {
        Ok(self.relative(engine.compare(Domain::Signal, &self.signal)?))
    }

    fn relative(&self, [difference, norm]: [f64; 2]) -> f64 {
        let error = (self.world.sum(difference) / self.world.sum(norm)).sqrt();
        if error.is_nan() { f64::INFINITY } else { error }
    }
}
