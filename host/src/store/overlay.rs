//! What the store knows of the host directories beneath it.
