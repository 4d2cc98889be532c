//! Archiving, collecting and exporting runs.
