//! Kills, full disks and rival writers.
