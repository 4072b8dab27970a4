//! The runs of neighbouring sizes that are tested together.

use std::ops::Range;

use crate::analysis::ranges::IN_A_ROW;

/// Up to that of the whole curve.
const WIDTHS: [usize; 7] = [1, 3, 5, 8, 13, 21, 34];
/// A curve with more sizes than this gets wider windows, and not more of them.
const FINE_SIZES: usize = 48;
/// A loss is ruled out over bands of about this many sizes.
const BAND: usize = 5;
/// The fewest other sizes that can stand for a launch as a whole.
const MIN_NEIGHBOURS: usize = 4;

/// Places among a curve's sizes.
pub type Window = Range<usize>;

fn scale(count: usize) -> usize {
    count.div_ceil(FINE_SIZES).max(1)
}

/// Sliding windows of every width in a curve of `count` sizes, the narrowest first.
pub fn all(count: usize) -> Vec<Window> {
    let widths = WIDTHS.iter().map(|width| if *width == 1 { 1 } else { width * scale(count) });
    let widths = widths.filter(|width| *width < count).chain((count > 0).then_some(count));
    widths.flat_map(|width| sliding(width, count)).collect()
}

fn sliding(width: usize, count: usize) -> impl Iterator<Item = Window> {
    let (last, stride) = (count - width, (width / 4).max(scale(count)).min(width));
    (0..last).step_by(stride).chain([last]).map(move |start| start..start + width)
}

/// Sliding windows as wide as a band, and the largest sizes, where bandwidth counts the most.
pub fn for_slow_launches(count: usize) -> impl Iterator<Item = Window> {
    let largest = count.saturating_sub(IN_A_ROW * scale(count))..count;
    sliding((BAND * scale(count)).min(count), count).chain([largest])
}

/// A part of a curve of `count` sizes, cut into bands.
pub fn bands(part: Window, count: usize) -> impl Iterator<Item = Window> {
    let width = BAND * scale(count);
    let bands = ((part.len() + width / 2) / width).max(1);
    let edge = move |band| part.start + band * part.len() / bands;
    (0..bands).map(move |band| edge(band)..edge(band + 1))
}

/// Of bands that follow each other.
pub fn span(bands: &[Window]) -> Window {
    bands[0].start..bands[bands.len() - 1].end
}

/// The sizes before a window and after it, twice as many as it has. None if the curve has too few.
pub fn neighbours(window: &Window, count: usize) -> Option<[Window; 2]> {
    let others = count - window.len();
    let wanted = (2 * window.len()).max(MIN_NEIGHBOURS).min(others);
    let after = (wanted / 2).max(wanted.saturating_sub(window.start)).min(count - window.end);
    (others >= window.len().max(MIN_NEIGHBOURS))
        .then(|| [window.start + after - wanted..window.start, window.end..window.end + after])
}

/// The windows over which `keys` stays the same.
pub fn segments<T: PartialEq + Copy>(keys: &[T]) -> Vec<(Window, T)> {
    let mut end = 0;
    let segment = |same: &[T]| {
        end += same.len();
        (end - same.len()..end, same[0])
    };
    keys.chunk_by(T::eq).map(segment).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_come_from_the_other_end_where_a_curve_stops() {
        let of = |window| neighbours(&window, 30);
        assert_eq!(of(10..11), Some([8..10, 11..13]));
        assert_eq!(of(0..3), Some([0..0, 3..9]));
        assert_eq!(of(20..30), Some([0..20, 30..30]));
        assert_eq!(of(5..26), None);
    }
}
