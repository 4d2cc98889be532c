//! The application's state and rules. It knows nothing of files.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

pub struct Ledger {
    pub invoices: Vec<Invoice>,
}

#[derive(Serialize)]
pub struct Invoice {
    pub id: &'static str,
    pub vendor: &'static str,
    pub status: Status,
    pub billed: Vec<Line>,
    pub ordered: Vec<Line>,
    /// By title.
    pub comments: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Line {
    pub item: &'static str,
    pub quantity: u64,
    pub unit_cents: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pending,
    Disputed,
    Reconciled,
    Approved,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

pub enum Error {
    NoSuchInvoice,
    Malformed(String),
    AgainstRule(String),
}

impl Ledger {
    pub fn sample() -> Self {
        let line = |item, quantity, unit_cents| Line {
            item,
            quantity,
            unit_cents,
        };
        let invoice = |id, vendor, ordered: &[Line], billed: &[Line]| Invoice {
            id,
            vendor,
            status: Status::Pending,
            billed: billed.to_vec(),
            ordered: ordered.to_vec(),
            comments: BTreeMap::new(),
        };
        let (paper, toner) = (line("paper", 40, 550), line("toner", 2, 8900));
        let pallets = |quantity| [line("pallets", quantity, 12_000)];
        let hosting = [line("hosting", 1, 31_500)];
        let invoices = vec![
            invoice("INV-1001", "Stationer", &[paper, toner], &[paper, toner]),
            invoice("INV-1002", "Haulier", &pallets(10), &pallets(12)),
            invoice("INV-1003", "Data centre", &hosting, &hosting),
        ];
        Self { invoices }
    }

    pub fn invoice(&mut self, id: &str) -> Result<&mut Invoice, Error> {
        let found = self.invoices.iter_mut().find(|invoice| invoice.id == id);
        found.ok_or(Error::NoSuchInvoice)
    }
}

impl Invoice {
    pub fn set_status(&mut self, word: &str) -> Result<(), Error> {
        use Status::{Approved, Disputed, Pending, Reconciled};
        let word = word.trim_start_matches('\u{feff}').trim();
        let mut all = [Pending, Disputed, Reconciled, Approved].into_iter();
        let wanted = all
            .find(|status| status.to_string() == word)
            .ok_or_else(|| {
                Error::Malformed("a status is pending, disputed, reconciled or approved".into())
            })?;
        let obstacle = match (self.status, wanted) {
            (present, _) if present == wanted => None,
            (Approved, _) => Some("that is final"),
            (Pending | Disputed, Approved) => Some("only a reconciled invoice can be approved"),
            (_, Reconciled) if self.billed != self.ordered && self.comments.is_empty() => {
                Some("it differs from its order, which a comment must explain")
            }
            _ => None,
        };
        if let Some(obstacle) = obstacle {
            let Self { id, status, .. } = self;
            return Err(Error::AgainstRule(format!(
                "{id} is {status}, and {obstacle}"
            )));
        }
        self.status = wanted;
        Ok(())
    }

    pub fn set_comment(&mut self, title: &str, text: &str) -> Result<(), Error> {
        self.require_open()?;
        if text.trim().is_empty() {
            return Err(Error::Malformed("a comment cannot be empty".into()));
        }
        self.comments.insert(title.to_owned(), text.to_owned());
        Ok(())
    }

    pub fn remove_comment(&mut self, title: &str) -> Result<(), Error> {
        self.require_open()?;
        self.comments.remove(title);
        Ok(())
    }

    fn require_open(&self) -> Result<(), Error> {
        let Self { id, status, .. } = self;
        match status {
            Status::Pending | Status::Disputed => Ok(()),
            _ => Err(Error::AgainstRule(format!(
                "{id} is {status}, so its comments are closed"
            ))),
        }
    }
}
