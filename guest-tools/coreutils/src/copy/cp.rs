//! The command line of `cp`.

use std::fs;
use std::path::Path;

use tapebox_fileutils::common::backups::{self, Backups};
use tapebox_sys::status;
use tapebox_toolkit::{Arguments, Failure};

use super::copier::{Copier, Follow, Modes, Product, Settings};
use super::placement::{self, Placement};
use crate::cli::{self, Context, Opt, Result, Syntax, choose, quoted};

#[derive(Default)]
struct Options {
    settings: Settings,
    /// Which links to follow, if the user has said.
    follow: Option<Follow>,
    links: bool,
    makes_symbolic_links: bool,
    parents: bool,
    placement: Placement,
}

impl AsMut<Placement> for Options {
    fn as_mut(&mut self) -> &mut Placement {
        &mut self.placement
    }
}

impl AsMut<Backups> for Options {
    fn as_mut(&mut self) -> &mut Backups {
        &mut self.placement.backups
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Attribute {
    Mode,
    Timestamps,
    Links,
    /// Every file has the same owner, and no extended attributes.
    Fixed,
    All,
}

const ATTRIBUTES: &[(&str, Attribute)] = &[
    ("mode", Attribute::Mode),
    ("timestamps", Attribute::Timestamps),
    ("links", Attribute::Links),
    ("ownership", Attribute::Fixed),
    ("xattr", Attribute::Fixed),
    ("all", Attribute::All),
];

const SYNTAX: Syntax<Options> = Syntax {
    synopsis: "[OPTION]... SOURCE... TARGET\nCopy a file to a new name, or files into a directory.",
    options: &[
        Opt::flag("-a --archive", "the same as -dR --preserve=all", |s| {
            (s.follow, s.settings.recursive) = (Some(Follow::None), true);
            s.preserve(Attribute::All, true);
        }),
        Opt::flag("--attributes-only", "leave the bytes out", |s| {
            s.settings.product = Product::AttributesOnly
        }),
        Opt::unsupported("--copy-contents", "a tree holds no special files"),
        Opt::flag("-d", "the same as -P --preserve=links", |s| {
            (s.follow, s.settings.preserves_links) = (Some(Follow::None), true)
        }),
        Opt::flag(
            "-f --force",
            "remove a target that cannot be written",
            |s| s.settings.force = true,
        ),
        Opt::flag("-H", "follow symbolic links that are operands", |s| {
            s.follow = Some(Follow::Operands)
        }),
        Opt::flag("-L --dereference", "follow all symbolic links", |s| {
            s.follow = Some(Follow::All)
        }),
        Opt::flag("-P --no-dereference", "copy symbolic links as links", |s| {
            s.follow = Some(Follow::None)
        }),
        Opt::flag("-l --link", "make hard links instead of copies", |s| {
            s.links = true
        }),
        Opt::flag(
            "-s --symbolic-link",
            "make symbolic links instead of copies",
            |s| s.makes_symbolic_links = true,
        ),
        Opt::optional(
            "-p --preserve[=LIST]",
            "keep these attributes, or the mode and times",
            |s, list| s.preserve_listed("--preserve", list.unwrap_or("mode,timestamps"), true),
        ),
        Opt::value(
            "--no-preserve=LIST",
            "do not keep these attributes",
            |s, list| s.preserve_listed("--no-preserve", list, false),
        ),
        Opt::flag(
            "--parents",
            "put each source's whole path below TARGET",
            |s| s.parents = true,
        ),
        Opt::flag(
            "-r -R --recursive",
            "copy directories with all that they hold",
            |s| s.settings.recursive = true,
        ),
        Opt::optional(
            "--reflink[=WHEN]",
            "auto or never; bytes are always copied",
            |_, when| {
                let is_required = [("auto", false), ("never", false), ("always", true)];
                match choose("--reflink", when.unwrap_or("always"), &is_required)? {
                    true => Err(Failure::unsupported("cloning a file")),
                    false => Ok(()),
                }
            },
        ),
        Opt::flag(
            "--remove-destination",
            "remove each target before copying to it",
            |s| s.settings.removes_destination = true,
        ),
        Opt::value(
            "--sparse=WHEN",
            "no effect: files have no holes",
            |_, when| {
                choose(
                    "--sparse",
                    when,
                    &[("always", ()), ("auto", ()), ("never", ())],
                )
            },
        ),
        Opt::flag(
            "-x --one-file-system",
            "leave out what is on other mounts",
            |s| s.settings.one_file_system = true,
        ),
        Opt::unsupported("-Z --context[=CONTEXT]", "there is no SELinux"),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "\nLIST has commas between mode, timestamps, links, ownership, xattr and all.\n",
};

impl Options {
    fn preserve_listed(&mut self, option: &str, list: &str, is_kept: bool) -> Result {
        for word in list.split(',') {
            self.preserve(choose(option, word, ATTRIBUTES)?, is_kept);
        }
        Ok(())
    }

    fn preserve(&mut self, attribute: Attribute, is_kept: bool) {
        let covers = |one| attribute == one || attribute == Attribute::All;
        if covers(Attribute::Mode) {
            self.settings.modes = if is_kept {
                Modes::Preserved
            } else {
                Modes::Ignored
            };
        }
        if covers(Attribute::Timestamps) {
            self.settings.preserves_times = is_kept;
        }
        if covers(Attribute::Links) {
            self.settings.preserves_links = is_kept;
        }
    }

    /// Settles what depends on several options.
    fn complete(&mut self) -> Result {
        let settings = &mut self.settings;
        let keeps_symlinks = settings.recursive && !self.links;
        settings.follow = self.follow.unwrap_or(if keeps_symlinks {
            Follow::None
        } else {
            Follow::All
        });
        settings.product = match (self.links, self.makes_symbolic_links) {
            (true, true) => return Err(Failure::usage("cannot make both hard and symbolic links")),
            (true, false) => Product::HardLink,
            (false, true) => Product::SymbolicLink,
            (false, false) => settings.product,
        };
        Ok(())
    }
}

pub fn run(arguments: Arguments) -> Result {
    let mut options = Options::default();
    let shared = [&backups::options()[..], &placement::options()];
    let operands = SYNTAX.parse_paths(&shared, arguments, &mut options)?;
    options.complete()?;
    let settings = &options.settings;
    let mut copier = Copier::new(settings, &options.placement);
    options
        .placement
        .for_each(&operands, options.parents, |source, destination| {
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
