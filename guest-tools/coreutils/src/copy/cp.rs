//! The command line of `cp`.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use clap::{Parser, ValueEnum};
use tapebox_sys::status;

use super::copier::{Copier, Follow, Modes, Product, Settings};
use super::placement::Placement;
use crate::cli::{self, Context, Result, quoted};

/// Copy a file to a new name, or files into a directory.
#[derive(Parser)]
#[command(name = "cp")]
struct Options {
    /// The same as -dR --preserve=all
    #[arg(short, long)]
    archive: bool,
    /// Leave the bytes out
    #[arg(long)]
    attributes_only: bool,
    /// The same as -P --preserve=links
    #[arg(short = 'd')]
    keeps_links: bool,
    /// Remove a destination that cannot be written
    #[arg(short, long)]
    force: bool,
    /// Follow symbolic links that are operands
    #[arg(short = 'H', overrides_with_all = ["dereference", "no_dereference"])]
    follows_operands: bool,
    /// Follow all symbolic links
    #[arg(short = 'L', long, overrides_with = "no_dereference")]
    dereference: bool,
    /// Copy symbolic links as links
    #[arg(short = 'P', long)]
    no_dereference: bool,
    /// Make hard links instead of copies
    #[arg(short, long, conflicts_with = "symbolic_link")]
    link: bool,
    /// Make symbolic links instead of copies
    #[arg(short, long)]
    symbolic_link: bool,
    /// The same as --preserve=mode,ownership,timestamps
    #[arg(short)]
    preserves_usual: bool,
    /// Keep these attributes
    #[arg(long, value_name = "LIST", value_delimiter = ',', require_equals = true, num_args = 0..=1)]
    #[arg(default_missing_value = "mode,ownership,timestamps")]
    preserve: Vec<Attribute>,
    /// Do not keep these attributes
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    no_preserve: Vec<Attribute>,
    /// Put each source's whole path below the directory
    #[arg(long)]
    parents: bool,
    /// Copy directories with all that they hold
    #[arg(short, long, visible_short_alias = 'R')]
    recursive: bool,
    /// No effect: bytes are always copied
    #[arg(long, value_name = "WHEN", require_equals = true, value_parser = ["auto", "never"])]
    reflink: Option<String>,
    /// Remove each destination before copying to it
    #[arg(long)]
    remove_destination: bool,
    /// No effect: files have no holes
    #[arg(long, value_name = "WHEN", value_parser = ["always", "auto", "never"])]
    sparse: Option<String>,
    /// Leave out what is on another mount than its operand
    #[arg(short = 'x', long)]
    one_file_system: bool,
    #[command(flatten)]
    placement: Placement,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Attribute {
    Mode,
    Ownership,
    #[value(alias = "timestamp")]
    Timestamps,
    Links,
    Xattr,
    All,
}

impl Options {
    fn settings(&self) -> Settings {
        let is_in =
            |list: &[_], attribute| list.contains(&attribute) || list.contains(&Attribute::All);
        let preserves = |attribute, is_implied: bool| {
            (is_implied || self.archive || is_in(&self.preserve, attribute))
                && !is_in(&self.no_preserve, attribute)
        };
        let recursive = self.recursive || self.archive;
        let keeps_symlinks =
            self.no_dereference || self.keeps_links || self.archive || (recursive && !self.link);
        Settings {
            recursive,
            follow: match () {
                () if self.follows_operands => Follow::Operands,
                () if self.dereference || !keeps_symlinks => Follow::All,
                () => Follow::None,
            },
            product: match () {
                () if self.link => Product::HardLink,
                () if self.symbolic_link => Product::SymbolicLink,
                () if self.attributes_only => Product::AttributesOnly,
                () => Product::Copy,
            },
            modes: match () {
                () if preserves(Attribute::Mode, self.preserves_usual) => Modes::Preserved,
                () if is_in(&self.no_preserve, Attribute::Mode) => Modes::Ignored,
                () => Modes::Masked,
            },
            preserves_times: preserves(Attribute::Timestamps, self.preserves_usual),
            preserves_links: preserves(Attribute::Links, self.keeps_links),
            force: self.force,
            removes_destination: self.remove_destination,
            one_file_system: self.one_file_system,
        }
    }
}

pub fn main(args: Vec<OsString>) -> i32 {
    cli::run(args, 1, run)
}

fn run(options: Options) -> Result {
    let settings = options.settings();
    let mut copier = Copier::new(&settings, &options.placement);
    options
        .placement
        .for_each(options.parents, |source, destination| {
            let parents = if options.parents {
                parents(source, destination)
            } else {
                Vec::new()
            };
            let mut copied_parents = Vec::new();
            for (parent, copy) in parents {
                let original =
                    status(parent).context(|| format!("cannot stat {}", quoted(parent)))?;
                let is_new = !copy.is_dir();
                if is_new {
                    fs::create_dir(copy)
                        .context(|| format!("cannot create directory {}", quoted(copy)))?;
                    if options.placement.verbose {
                        cli::say(format_args!("{} -> {}", parent.display(), copy.display()))?;
                    }
                }
                copied_parents.push((original, copy, is_new));
            }
            copier.copy(source, destination)?;
            copied_parents
                .iter()
                .try_for_each(|(original, copy, is_new)| {
                    settings.copy_attributes(original, copy, *is_new)
                })
        })
}

/// The directories in the path `source`, outermost first, each with its match in `destination`.
fn parents<'a>(source: &'a Path, destination: &'a Path) -> Vec<(&'a Path, &'a Path)> {
    let pairs = source.ancestors().zip(destination.ancestors()).skip(1);
    let mut pairs: Vec<_> = pairs
        .filter(|(parent, _)| parent.file_name().is_some())
        .collect();
    pairs.reverse();
    pairs
}
