//! What an archive says about one file.

use tapebox_sys::Time;

pub const BLOCK_BYTES: u64 = 512;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    HardLink,
    Symlink,
    Character,
    Block,
    Directory,
    Fifo,
    /// With its type flag.
    Other(u8),
}

impl Kind {
    const FLAGGED: [Self; 7] = [
        Self::File,
        Self::HardLink,
        Self::Symlink,
        Self::Character,
        Self::Block,
        Self::Directory,
        Self::Fifo,
    ];

    pub fn from_flag(flag: u8) -> Self {
        match flag {
            b'0'..=b'6' => Self::FLAGGED[usize::from(flag - b'0')],
            0 | b'7' | b'S' => Self::File,
            b'D' => Self::Directory,
            _ => Self::Other(flag),
        }
    }

    pub fn flag(self) -> u8 {
        match self {
            Self::Other(flag) => flag,
            _ => {
                b'0' + Self::FLAGGED
                    .iter()
                    .position(|&kind| kind == self)
                    .unwrap_or(0) as u8
            }
        }
    }

    /// What starts its line in a long listing.
    pub fn letter(self) -> char {
        match self {
            Self::Other(b'V') => 'V',
            Self::Other(_) => '?',
            _ => char::from(b"-hlcbdp"[usize::from(self.flag() - b'0')]),
        }
    }
}

/// A user or a group. The name may be empty.
#[derive(Clone, Default)]
pub struct Owner {
    pub id: u64,
    pub name: String,
}

#[derive(Clone)]
pub struct Member {
    pub name: Vec<u8>,
    pub link: Vec<u8>,
    pub kind: Kind,
    /// The twelve permission bits.
    pub mode: u32,
    pub user: Owner,
    pub group: Owner,
    pub size: u64,
    pub modified: Time,
    /// A device's major and minor number.
    pub device: (u32, u32),
}
