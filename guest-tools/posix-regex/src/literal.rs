//! Finds a string in a long text.
//!
//! Fuel is counted at each turn of a loop, and `memmem` takes one for every 16 bytes. So whole blocks
//! are passed over first, if they lack the string's two rarest bytes at their distance.

use memchr::arch::all::packedpair::Pair;
use memchr::memmem::Finder;

const BLOCK: usize = 64;
/// A string that most lines have is found sooner without the blocks.
const NEAR: usize = 128;
/// After this many blocks with the pair, it must be missing from most.
const TRIAL_BLOCKS: usize = 4;
const LEAST_BLOCKS_PER_PAIR: usize = 4;

pub struct Literal {
    pub finder: Finder<'static>,
    /// Where the two rarest bytes are. None for one byte, or for more than a block.
    pair: Option<[usize; 2]>,
}

impl Literal {
    pub fn new(text: &[u8]) -> Self {
        let pair = Pair::new(text).filter(|_| text.len() <= BLOCK);
        Self {
            finder: Finder::new(text).into_owned(),
            pair: pair.map(|pair| [pair.index1(), pair.index2()].map(usize::from)),
        }
    }

    pub fn find_in_long(&self, text: &[u8]) -> Option<usize> {
        let near = text.len().min(NEAR + self.finder.needle().len());
        (self.finder.find(&text[..near]))
            .or_else(|| Some(NEAR + self.find_by_blocks(text.get(NEAR..)?)?))
    }

    fn find_by_blocks(&self, text: &[u8]) -> Option<usize> {
        let needle = self.finder.needle();
        let (mut start, mut with_pair) = (0, 0);
        if let Some(pair) = self.pair
            && let Some(starts) = text.len().checked_sub(needle.len() - 1)
        {
            let [first, second] = pair.map(|at| text[at..][..starts].as_chunks::<BLOCK>().0);
            let wanted = pair.map(|at| needle[at]);
            for (first, second) in first.iter().zip(second) {
                if has_pair(first, second, wanted) {
                    let window = &text[start..][..BLOCK + needle.len() - 1];
                    if let Some(at) = self.finder.find(window) {
                        return Some(start + at);
                    }
                    with_pair += 1;
                    if with_pair > TRIAL_BLOCKS + start / BLOCK / LEAST_BLOCKS_PER_PAIR {
                        break;
                    }
                }
                start += BLOCK;
            }
        }
        self.finder.find(&text[start..]).map(|at| start + at)
    }
}

/// Has no early exit, so that it compiles to a few SIMD instructions.
fn has_pair(first: &[u8; BLOCK], second: &[u8; BLOCK], wanted: [u8; 2]) -> bool {
    let is_pair = |(&first, &second): (&u8, &u8)| (first == wanted[0]) & (second == wanted[1]);
    (first.iter().zip(second)).fold(false, |found, bytes| found | is_pair(bytes))
}
