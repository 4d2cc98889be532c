//! Writing an overlay's changes to the host, or dropping them.
