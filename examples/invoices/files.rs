//! The ledger as files: a directory for each invoice.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tapebox::{Attributes, NewEntry, Provider, Refusal};

use crate::ledger::{self, Invoice, Ledger, Line};

pub struct Invoices {
    ledger: Mutex<Ledger>,
    /// The idempotency keys of the changes that have been made.
    done: Mutex<HashSet<String>>,
}

impl Invoices {
    pub fn sample() -> Self {
        Self {
            ledger: Mutex::new(Ledger::sample()),
            done: Mutex::default(),
        }
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn node(&self, path: &str) -> Result<Node, Refusal> {
        let (mut ledger, names) = (self.ledger(), names(path));
        let Some((id, rest)) = names.split_first() else {
            let ids = ledger.invoices.iter().map(|invoice| invoice.id);
            return Ok(directory(ids.map(|id| (id, directory([])))));
        };
        (rest.iter()).try_fold(tree(ledger.invoice(id)?), |node, name| match node {
            Node::Directory(mut entries) => entries.remove(*name).ok_or(Refusal::NotFound),
            Node::File(_) => Err(Refusal::NotFound),
        })
    }

    /// Writes a file, or without contents removes it. A key that comes again changes nothing.
    fn change(&self, path: &str, contents: Option<&[u8]>, key: &str) -> Result<(), Refusal> {
        let mut done = self.done.lock().unwrap_or_else(PoisonError::into_inner);
        if done.contains(key) {
            return Ok(());
        }
        let text = (contents.map(str::from_utf8).transpose())
            .map_err(|_| Refusal::Invalid("only UTF-8 text is accepted".into()))?;
        let mut ledger = self.ledger();
        match (&names(path)[..], text) {
            ([id, "status"], Some(word)) => ledger.invoice(id)?.set_status(word)?,
            ([id, "comments", title], Some(text)) => {
                ledger.invoice(id)?.set_comment(title, text)?
            }
            ([id, "comments", title], None) => ledger.invoice(id)?.remove_comment(title)?,
            _ => return Err(not_for_changing()),
        }
        done.insert(key.to_owned());
        Ok(())
    }
}

impl Provider for Invoices {
    fn list(&self, path: &str) -> Result<Vec<(String, Attributes)>, Refusal> {
        let Node::Directory(entries) = self.node(path)? else {
            return Err(Refusal::NotFound);
        };
        let described = |(name, node): (String, Node)| (name, node.attributes());
        Ok(entries.into_iter().map(described).collect())
    }

    fn stat(&self, path: &str) -> Result<Attributes, Refusal> {
        Ok(self.node(path)?.attributes())
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, Refusal> {
        match self.node(path)? {
            Node::File(text) => Ok(text.into()),
            Node::Directory(_) => Err(Refusal::NotFound),
        }
    }

    fn write(&self, path: &str, contents: &[u8], key: &str) -> Result<(), Refusal> {
        self.change(path, Some(contents), key)
    }

    fn create(&self, path: &str, entry: NewEntry, key: &str) -> Result<(), Refusal> {
        match entry {
            NewEntry::File(contents) => self.change(path, Some(contents), key),
            _ => Err(not_for_changing()),
        }
    }

    fn remove(&self, path: &str, key: &str) -> Result<(), Refusal> {
        self.change(path, None, key)
    }
}

impl From<ledger::Error> for Refusal {
    fn from(error: ledger::Error) -> Self {
        match error {
            ledger::Error::NoSuchInvoice => Self::NotFound,
            ledger::Error::Malformed(message) => Self::Invalid(message),
            ledger::Error::AgainstRule(message) => Self::Denied(message),
        }
    }
}

fn not_for_changing() -> Refusal {
    Refusal::Denied("only an invoice's status and comments can be changed".into())
}

fn names(path: &str) -> Vec<&str> {
    path.split('/').filter(|name| !name.is_empty()).collect()
}

enum Node {
    File(String),
    Directory(BTreeMap<String, Node>),
}

impl Node {
    fn attributes(&self) -> Attributes {
        match self {
            Self::File(_) => Attributes::FILE,
            Self::Directory(_) => Attributes::DIRECTORY,
        }
    }
}

fn directory<'a>(entries: impl IntoIterator<Item = (&'a str, Node)>) -> Node {
    let owned = |(name, node): (&str, Node)| (name.to_owned(), node);
    Node::Directory(entries.into_iter().map(owned).collect())
}

fn tree(invoice: &Invoice) -> Node {
    let input = [
        ("invoice.csv", Node::File(csv(&invoice.billed))),
        ("order.csv", Node::File(csv(&invoice.ordered))),
    ];
    let comments = invoice.comments.iter();
    let comments = comments.map(|(title, text)| (&**title, Node::File(text.clone())));
    directory([
        ("summary.md", Node::File(summary(invoice))),
        ("status", Node::File(format!("{}\n", invoice.status))),
        ("input", directory(input)),
        ("comments", directory(comments)),
    ])
}

fn summary(invoice: &Invoice) -> String {
    let total = |lines: &[Line]| {
        money(
            lines
                .iter()
                .map(|line| line.quantity * line.unit_cents)
                .sum(),
        )
    };
    format!(
        "# {} from {}\n\n- Status: {}\n- Billed: {}\n- Ordered: {}\n- Comments: {}\n",
        invoice.id,
        invoice.vendor,
        invoice.status,
        total(&invoice.billed),
        total(&invoice.ordered),
        invoice.comments.len(),
    )
}

fn csv(lines: &[Line]) -> String {
    let row = |line: &Line| {
        format!(
            "{},{},{}\n",
            line.item,
            line.quantity,
            money(line.unit_cents)
        )
    };
    lines
        .iter()
        .map(row)
        .fold("item,quantity,price\n".into(), |all, row| all + &row)
}

fn money(cents: u64) -> String {
    format!("{}.{:02}", cents / 100, cents % 100)
}
