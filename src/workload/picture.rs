//! A solver's picture: its colours and its PNG file.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use crate::error::Result;
use crate::world::World;

/// From 0 to 1, the colour runs through these three.
pub fn colour(colours: &[[f64; 3]; 3], value: f64) -> [u8; 3] {
    let place = 2.0 * value.clamp(0.0, 1.0);
    let (from, share) = if place < 1.0 { (0, place) } else { (1, place - 1.0) };
    [0, 1, 2]
        .map(|part| (colours[from][part] * (1.0 - share) + colours[from + 1][part] * share) as u8)
}

/// Only the first rank has the file.
pub struct Picture(Option<File>);

impl Picture {
    /// Before the run, so that a bad path costs nothing. All ranks call it.
    pub fn create(world: &World, path: Option<&Path>) -> Result<Option<Self>> {
        let Some(path) = path else { return Ok(None) };
        let file = (world.rank() == 0).then(|| open(path)).transpose();
        Ok(Some(Self(world.agree(file)?)))
    }

    /// All ranks call it, and the first one's rows of RGB pixels are written.
    pub fn write(self, world: &World, width: usize, pixels: impl FnOnce() -> Vec<u8>) -> Result {
        let encode = |file: File| {
            let pixels = pixels();
            file.set_len(0)?;
            let height = pixels.len() / 3 / width;
            let mut encoder = png::Encoder::new(BufWriter::new(&file), width as u32, height as u32);
            encoder.set_color(png::ColorType::Rgb);
            let mut writer = encoder.write_header()?;
            writer.write_image_data(&pixels)?;
            writer.finish()
        };
        let written = self.0.map_or(Ok(()), encode);
        world.agree(written.map_err(|error| format!("the picture could not be written: {error}")))
    }
}

fn open(path: &Path) -> Result<File> {
    if path.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("png")) {
        return Err(format!("the picture is a PNG; end {} in .png", path.display()));
    }
    let file = File::options().write(true).create(true).truncate(false).open(path);
    file.map_err(|error| format!("{}: {error}; choose another --picture", path.display()))
}
