//! A picture of v: all of it in 2D, and in 3D its greatest value along Z.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use crate::error::Result;
use crate::fft::Slabs;
use crate::world::World;

/// From no v to this much, the colours run from the first to the last.
const FULL: f64 = 0.4;
const COLOURS: [[f64; 3]; 3] = [[16.0, 20.0, 56.0], [32.0, 144.0, 140.0], [252.0, 232.0, 96.0]];

/// Every rank's planes together, as rows of pixels along Y.
pub fn gather(v: &[f64], slabs: &Slabs, space: &World) -> Vec<u8> {
    let (width, depth) = (slabs.shape.0[1], slabs.shape.0.get(2).copied().unwrap_or(1));
    let colour = |line: &[f64]| {
        let place = 2.0 * (line.iter().copied().fold(0.0, f64::max) / FULL).min(1.0);
        let (from, share) = if place < 1.0 { (0, place) } else { (1, place - 1.0) };
        [0, 1, 2].map(|part| {
            (COLOURS[from][part] * (1.0 - share) + COLOURS[from + 1][part] * share) as u8
        })
    };
    let mut local = Vec::from_iter(v.chunks(depth).flat_map(colour));
    let bytes_of = |rank| 3 * slabs.x_of(rank).len() * width;
    local.resize(bytes_of(0), 0);
    let all = space.gather(&local);
    all.chunks(local.len())
        .enumerate()
        .flat_map(|(rank, padded)| &padded[..bytes_of(rank)])
        .copied()
        .collect()
}

/// Before the run, so that a bad path costs nothing.
pub fn create(path: &Path) -> Result<File> {
    if path.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("png")) {
        return Err(format!("the picture is a PNG; end {} in .png", path.display()));
    }
    let file = File::options().write(true).create(true).truncate(false).open(path);
    file.map_err(|error| format!("{}: {error}; choose another --picture", path.display()))
}

pub fn write(file: File, slabs: &Slabs, pixels: &[u8]) -> Result {
    let encode = || {
        file.set_len(0)?;
        let mut encoder =
            png::Encoder::new(BufWriter::new(&file), slabs.shape.0[1] as u32, slabs.nx as u32);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(pixels)?;
        writer.finish()
    };
    encode().map_err(|error| format!("the picture could not be written: {error}"))
}
