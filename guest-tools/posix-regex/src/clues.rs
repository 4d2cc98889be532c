//! A few strings of which every match holds one, for patterns such as `TODO|FIXME` and for `-i`.

use crate::tree::Node;

/// More strings, or shorter ones, would be slower to look for than the pattern itself.
const MOST_STRINGS: usize = 8;
const SHORTEST: usize = 2;

const LANES: usize = 16;
/// What tells the two cases of an ASCII letter apart.
const CASE_BIT: u8 = 0x20;

/// They are sought in either case, which at worst finds too many.
pub(crate) struct Clues {
    strings: Vec<Vec<u8>>,
    longest: usize,
}

impl Clues {
    pub fn new(tree: &Node) -> Option<Self> {
        let strings: Vec<_> = strings(tree)?.into_iter().map(Vec::from).collect();
        let longest = strings.iter().map(Vec::len).max()?;
        Some(Self { strings, longest })
    }

    /// Where the first of them starts.
    pub fn find(&self, text: &[u8]) -> Option<usize> {
        let starts_one = |&at: &usize| {
            self.strings.iter().any(|string| {
                let ahead = text[at..].get(..string.len());
                ahead.is_some_and(|ahead| ahead.eq_ignore_ascii_case(string))
            })
        };
        let mut at = 0;
        while let Some(window) = text.get(at..at + self.longest + LANES) {
            let mut places = self.strings.iter().fold(0, |places, string| {
                let last = string.len() - 1;
                places | (places_of(string[0], window) & places_of(string[last], &window[last..]))
            });
            while places != 0 {
                let place = at + places.trailing_zeros() as usize;
                if starts_one(&place) {
                    return Some(place);
                }
                places &= places - 1;
            }
            at += LANES;
        }
        (at..text.len()).find(starts_one)
    }
}

fn strings(node: &Node) -> Option<Vec<&[u8]>> {
    match node {
        Node::Text { bytes, .. } if bytes.len() >= SHORTEST => Some(vec![bytes]),
        Node::Group { body, .. } | Node::Repeat { body, min: 1.., .. } => strings(body),
        Node::Sequence(nodes) => (nodes.iter().filter_map(strings))
            .max_by_key(|strings| strings.iter().map(|string| string.len()).min()),
        Node::Choice(nodes) => nodes.iter().try_fold(Vec::new(), |mut all, node| {
            all.extend(strings(node)?);
            (all.len() <= MOST_STRINGS).then_some(all)
        }),
        _ => None,
    }
}

/// A bit for each of the first [`LANES`] bytes of `text` that may be `byte` in either case.
#[cfg(target_feature = "simd128")]
#[inline]
fn places_of(byte: u8, text: &[u8]) -> u16 {
    use std::arch::wasm32::{u8x16_bitmask, u8x16_eq, u8x16_splat, v128_load, v128_or};
    // SAFETY: the slice has a vector's length, and a load needs no alignment.
    let lanes = unsafe { v128_load(text[..LANES].as_ptr().cast()) };
    let folded = v128_or(lanes, u8x16_splat(CASE_BIT));
    u8x16_bitmask(u8x16_eq(folded, u8x16_splat(byte | CASE_BIT)))
}

#[cfg(not(target_feature = "simd128"))]
fn places_of(byte: u8, text: &[u8]) -> u16 {
    text[..LANES].iter().rfold(0, |places, lane| {
        places << 1 | u16::from(lane | CASE_BIT == byte | CASE_BIT)
    })
}
