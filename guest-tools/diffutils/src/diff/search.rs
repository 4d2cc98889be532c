//! The shortest edit script in linear space, from Myers, "An O(ND) Difference Algorithm and Its
//! Variations" (1986). A point (x, y) stands for the first x old and y new items, and lies on the
//! diagonal x - y.

type Point = (isize, isize);

/// The items between two points.
#[derive(Clone, Copy)]
struct Region {
    from: Point,
    to: Point,
    /// Whether only a shortest script will do.
    minimal: bool,
}

struct Search<'a> {
    old: &'a [u32],
    new: &'a [u32],
    /// For each diagonal, the furthest x reached from the region's start, and from its end.
    forward: Vec<isize>,
    backward: Vec<isize>,
    /// The number of edits after which a good split will do.
    patience: usize,
}

/// Marks the items of each list that are not in the common subsequence.
pub fn unmatched(old: &[u32], new: &[u32], minimal: bool) -> [Vec<bool>; 2] {
    let diagonals = old.len() + new.len() + 3;
    let patience = (2 << (diagonals.ilog2() / 2)).max(4096);
    let mut search = Search {
        old,
        new,
        forward: vec![0; diagonals],
        backward: vec![0; diagonals],
        patience,
    };
    let mut marks = [vec![false; old.len()], vec![false; new.len()]];
    let mut pending = vec![Region {
        from: (0, 0),
        to: (old.len() as isize, new.len() as isize),
        minimal,
    }];
    while let Some(mut region) = pending.pop() {
        region.from = search.follow(region.from, region.to);
        region.to = search.follow_back(region.to, region.from);
        let Region { from, to, .. } = region;
        if from.0 == to.0 || from.1 == to.1 {
            marks[0][from.0 as usize..to.0 as usize].fill(true);
            marks[1][from.1 as usize..to.1 as usize].fill(true);
        } else {
            let (middle, [first, second]) = search.split(region);
            pending.push(Region {
                from: middle,
                to,
                minimal: second,
            });
            pending.push(Region {
                from,
                to: middle,
                minimal: first,
            });
        }
    }
    marks
}

/// Takes in one more diagonal at each end of `range`, or gives one up where `bounds` forbid that,
/// so that the range ends on diagonals of the next parity. `beyond` is told of new neighbours.
fn widen(range: &mut (isize, isize), bounds: (isize, isize), mut beyond: impl FnMut(isize)) {
    for (end, bound, step) in [(&mut range.0, bounds.0, -1), (&mut range.1, bounds.1, 1)] {
        if *end == bound {
            *end -= step;
        } else {
            *end += step;
            beyond(*end + step);
        }
    }
}

/// Every other diagonal of the range, from the top.
fn diagonals((low, high): (isize, isize)) -> impl Iterator<Item = isize> {
    (0..(high - low) / 2 + 1).map(move |index| high - 2 * index)
}

impl Search<'_> {
    #[inline]
    fn follow(&self, (mut x, mut y): Point, limit: Point) -> Point {
        while x < limit.0 && y < limit.1 && self.old[x as usize] == self.new[y as usize] {
            (x, y) = (x + 1, y + 1);
        }
        (x, y)
    }

    #[inline]
    fn follow_back(&self, (mut x, mut y): Point, limit: Point) -> Point {
        while x > limit.0 && y > limit.1 && self.old[x as usize - 1] == self.new[y as usize - 1] {
            (x, y) = (x - 1, y - 1);
        }
        (x, y)
    }

    /// A point to divide the region at, and whether each part is known to be cheap to search.
    fn split(&mut self, Region { from, to, minimal }: Region) -> (Point, [bool; 2]) {
        let origin = self.new.len() as isize + 1;
        let slot = |diagonal: isize| (diagonal + origin) as usize;
        let bounds = (from.0 - to.1, to.0 - from.1);
        let (first, last) = (from.0 - from.1, to.0 - to.1);
        let (mut ahead, mut behind) = ((first, first), (last, last));
        let odd = (first - last) & 1 == 1;
        self.forward[slot(first)] = from.0;
        self.backward[slot(last)] = to.0;
        for _ in 0..if minimal { usize::MAX } else { self.patience } {
            widen(&mut ahead, bounds, |diagonal| {
                self.forward[slot(diagonal)] = -1
            });
            for diagonal in diagonals(ahead) {
                let at = slot(diagonal);
                let x = (self.forward[at - 1] + 1).max(self.forward[at + 1]);
                let point = self.follow((x, x - diagonal), to);
                self.forward[at] = point.0;
                if odd && (behind.0..=behind.1).contains(&diagonal) && self.backward[at] <= point.0
                {
                    return (point, [true; 2]);
                }
            }
            widen(&mut behind, bounds, |diagonal| {
                self.backward[slot(diagonal)] = isize::MAX
            });
            for diagonal in diagonals(behind) {
                let at = slot(diagonal);
                let x = self.backward[at - 1].min(self.backward[at + 1] - 1);
                let point = self.follow_back((x, x - diagonal), from);
                self.backward[at] = point.0;
                if !odd && (ahead.0..=ahead.1).contains(&diagonal) && point.0 <= self.forward[at] {
                    return (point, [true; 2]);
                }
            }
        }
        // The searches have not met, so settle for the point that either has got furthest to.
        let progress = |(x, y): Point| x + y;
        let best_ahead = diagonals(ahead)
            .map(|diagonal| {
                (
                    self.forward[slot(diagonal)].min(to.0).min(to.1 + diagonal),
                    diagonal,
                )
            })
            .map(|(x, diagonal)| (x, x - diagonal))
            .min_by_key(|&point| -progress(point))
            .unwrap_or(from);
        let best_behind = diagonals(behind)
            .map(|diagonal| {
                (
                    self.backward[slot(diagonal)]
                        .max(from.0)
                        .max(from.1 + diagonal),
                    diagonal,
                )
            })
            .map(|(x, diagonal)| (x, x - diagonal))
            .min_by_key(|&point| progress(point))
            .unwrap_or(to);
        if progress(to) - progress(best_behind) < progress(best_ahead) - progress(from) {
            (best_ahead, [true, false])
        } else {
            (best_behind, [false, true])
        }
    }
}
