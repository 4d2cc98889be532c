//! Scripts that nest too deeply.
