//! A store's commits or its snapshots: numbered objects, each with the parts that it names.

use super::client::{Client, Creation, Listed};
use super::format::{Header, Image, Segment};
use crate::error::{Error, Result};
use crate::store::replica::{PageNumber, Replica};

/// How many parts are in memory, and on their way, at a time.
const PARTS_AT_ONCE: usize = 4;
const NUMBER_DIGITS: usize = 20;

pub(super) struct Series<'a> {
    client: &'a Client,
    /// Its directory, but for the last letter.
    stem: String,
}

impl<'a> Series<'a> {
    pub fn commits(client: &'a Client, store: &str) -> Self {
        let stem = format!("stores/{store}/commit");
        Self { client, stem }
    }

    pub fn snapshots(client: &'a Client, store: &str) -> Self {
        let stem = format!("stores/{store}/snapshot");
        Self { client, stem }
    }

    /// Up to `most` of those from `first` on, with their numbers.
    pub fn list(&self, first: u64, most: usize) -> Result<Vec<(u64, Listed)>> {
        let after = (first > 1).then(|| digits(first - 1));
        let directory = format!("{}s", self.stem);
        let listed = self.client.list(&directory, after.as_deref(), most)?;
        let numbered = listed.into_iter().map(|object| {
            let number = object.name.parse().ok();
            match number.filter(|&number| number > 0 && digits(number) == object.name) {
                Some(number) => Ok((number, object)),
                None => Err(self.fault(&format!("{directory}/{}", object.name), "is out of place")),
            }
        });
        numbered.collect()
    }

    pub fn newest(&self) -> Result<Option<Image>> {
        let mut missed = None;
        while let Some((number, _)) = self.list(1, usize::MAX)?.pop() {
            match self.find(number)? {
                Some(image) => return Ok(Some(image)),
                // A newer one may have replaced it meanwhile.
                None if missed.replace(number) != Some(number) => {}
                None => return Err(self.missing(number)),
            }
        }
        Ok(None)
    }

    pub fn find(&self, number: u64) -> Result<Option<Image>> {
        let found = self.client.get(&self.key(number))?;
        (found.map(|object| self.decode(number, &object.bytes))).transpose()
    }

    /// Gets them all at the same time. None may be missing.
    pub fn get_all(&self, numbers: &[u64]) -> Result<Vec<Image>> {
        let keys: Vec<_> = numbers.iter().map(|&number| self.key(number)).collect();
        let found = numbers.iter().zip(self.client.get_all(&keys)?);
        let decoded = found.map(|(&number, object)| {
            self.decode(number, &object.ok_or_else(|| self.missing(number))?.bytes)
        });
        decoded.collect()
    }

    /// Writes its pages to the replica. After a failure, some of them may be there.
    pub fn apply(&self, image: &Image, replica: &Replica) -> Result<()> {
        let header = &image.header;
        let (patch, keys) = (replica.patch(header.pages)?, self.part_keys(header));
        let unpack = |key: &str, packed: &[u8]| {
            Segment::unpack(&self.url(key), packed, header.pages, &patch)
        };
        let batches = keys.chunks(PARTS_AT_ONCE);
        for (keys, checksums) in batches.zip(header.parts.chunks(PARTS_AT_ONCE)) {
            let parts = self.client.get_all(keys)?;
            for ((key, checksum), part) in keys.iter().zip(checksums).zip(parts) {
                let part = part.ok_or_else(|| self.fault(key, "is missing"))?;
                if blake3::hash(&part.bytes).to_string() != *checksum {
                    return Err(self.fault(key, "does not match its checksum"));
                }
                unpack(key, &part.bytes)?;
            }
        }
        unpack(&self.key(header.number), &image.segment)
    }

    pub fn upload(&self, header: Header) -> Upload<'_> {
        Upload {
            series: self,
            header,
            segment: Segment::default(),
            waiting: Vec::new(),
            keeps_parts: false,
        }
    }

    /// Deletes those before `number`, and then their parts and those of uploads that died.
    pub fn delete_before(&self, number: u64) -> Result<()> {
        for directory in ["s", "-parts"].map(|end| format!("{}{end}", self.stem)) {
            let listed = self.client.list(&directory, None, usize::MAX)?;
            let old = listed.iter().filter(|object| object.name < digits(number));
            (self.client).delete(old.map(|object| format!("{directory}/{}", object.name)))?;
        }
        Ok(())
    }

    pub fn missing(&self, number: u64) -> Error {
        self.fault(&self.key(number), "is missing")
    }

    pub fn misfit(&self, number: u64) -> Error {
        self.fault(&self.key(number), "is not of this store's history")
    }

    fn decode(&self, number: u64, bytes: &[u8]) -> Result<Image> {
        let image = Image::decode(&self.url(&self.key(number)), bytes)?;
        if image.header.number != number {
            return Err(self.misfit(number));
        }
        Ok(image)
    }

    fn key(&self, number: u64) -> String {
        format!("{}s/{}", self.stem, digits(number))
    }

    fn part_key(&self, header: &Header, index: usize) -> String {
        let number = digits(header.number);
        format!("{}-parts/{number}-{}-{index}", self.stem, header.nonce)
    }

    fn part_keys(&self, header: &Header) -> Vec<String> {
        let indexes = 0..header.parts.len();
        indexes.map(|index| self.part_key(header, index)).collect()
    }

    fn url(&self, key: &str) -> String {
        format!("{}/{key}", self.client.url)
    }

    fn fault(&self, key: &str, words: &str) -> Error {
        Error::damaged(format!("{} {words}", self.url(key)))
    }
}

/// A new object of a series. Dropping it deletes the parts that nothing can name any more.
pub(super) struct Upload<'a> {
    series: &'a Series<'a>,
    pub header: Header,
    segment: Segment,
    waiting: Vec<(String, Vec<u8>)>,
    keeps_parts: bool,
}

/// What is known of an object once it is in the bucket.
pub(super) struct Published {
    pub checksum: String,
    pub tag: Option<String>,
}

impl Upload<'_> {
    pub fn add(&mut self, number: PageNumber, page: &[u8]) -> Result<()> {
        if self.segment.is_full() {
            self.end_part()?;
        }
        self.segment.add(number, page);
        Ok(())
    }

    /// Makes a part of the pages that are in none yet.
    pub fn end_part(&mut self) -> Result<()> {
        let key = (self.series).part_key(&self.header, self.header.parts.len());
        let packed = self.segment.pack()?;
        self.header.parts.push(blake3::hash(&packed).to_string());
        self.waiting.push((key, packed));
        if self.waiting.len() == PARTS_AT_ONCE {
            self.series.client.put_all(self.waiting.drain(..))?;
        }
        Ok(())
    }

    /// Creates the object, with the pages that are in no part. Returns None if its number is taken.
    pub fn publish(&mut self) -> Result<Option<Published>> {
        let (client, key) = (self.series.client, self.series.key(self.header.number));
        client.put_all(self.waiting.drain(..))?;
        let (bytes, checksum) = Image::encode(&self.header, &self.segment.pack()?);
        let creation = client.create(&key, &bytes);
        self.keeps_parts = !matches!(creation, Ok(Creation::Taken));
        Ok(match creation? {
            Creation::Ours(tag) => Some(Published { checksum, tag }),
            Creation::Taken => None,
        })
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        if !self.keeps_parts {
            // Parts that nothing names take room, and do no other harm.
            let _ = (self.series.client).delete(self.series.part_keys(&self.header));
        }
    }
}

/// So that keys are listed in the order of their numbers.
fn digits(number: u64) -> String {
    format!("{number:0NUMBER_DIGITS$}")
}
