//! What is said of a diff before it is applied.

use tapebox_toolkit::text;

use super::{Job, Names};
use crate::patch::files::LINK;
use crate::patch::header::Format;
use crate::patch::{plural, tell};

impl Job<'_, '_> {
    /// Says what is odd about the diff, and gives up on it if it has no file.
    pub(super) fn introduce(&mut self, leading_text: &[&[u8]], has_file: bool) {
        let (settings, header) = (self.settings, self.header);
        if self.skipping {
            return;
        }
        if let indent @ 1.. = header.wrapping.indent {
            self.remark(format_args!(
                "(Patch is indented {indent} space{}.)\n",
                plural(indent as i64)
            ));
        }
        if header.wrapping.carriage_returns {
            self.remark("(Stripping trailing CRs from patch; use --binary to disable.)\n");
        }
        if !has_file {
            self.remark(format_args!(
                "can't find file to patch at input line {}\n",
                header.start + 1
            ));
            if !matches!(header.format, Format::Ed | Format::Normal) {
                let advice = if settings.strip.is_some() {
                    "used the wrong"
                } else {
                    "should have used the"
                };
                self.remark(format_args!("Perhaps you {advice} -p or --strip option?\n"));
            }
        }
        if (settings.is_verbose() || !has_file) && !leading_text.is_empty() {
            let quoted: String = leading_text
                .iter()
                .map(|line| format!("|{}", text(line)))
                .collect();
            let rule = "-".repeat(26);
            tell(format_args!(
                "The text leading up to this was:\n{rule}\n{quoted}{rule}\n"
            ));
        }
        if !has_file {
            self.skipping = true;
            if settings.force || settings.batch {
                tell("No file to patch.  Skipping patch.\n");
            } else {
                tell("File to patch: \nSkip this patch? [y] \n");
                self.remark("Skipping patch.\n");
            }
        }
    }

    pub(super) fn announce(&self, names: &Names) {
        let (settings, header) = (self.settings, self.header);
        let verb = if settings.dry_run {
            "checking"
        } else {
            "patching"
        };
        let kind = if self.file_type() == LINK {
            "symbolic link"
        } else {
            "file"
        };
        let origin = if names.input != names.output {
            let how = if header.copies {
                "copied"
            } else if header.renames {
                "renamed"
            } else {
                "read"
            };
            format!(" ({how} from {})", text(&names.input))
        } else if header.renames {
            format!(
                " (already renamed from {})",
                text(self.versions()[0].name.as_deref().unwrap_or_default())
            )
        } else {
            String::new()
        };
        self.remark(format_args!(
            "{verb} {kind} {}{origin}\n",
            settings.shown(&names.output)
        ));
        if settings.is_verbose() {
            tell("Using Plan A...\n");
        }
    }
}
