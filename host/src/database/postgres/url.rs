//! A connection URL, with the settings for TLS that libpq has and the driver lacks.

use tokio_postgres::config::{Config, SslMode, TargetSessionAttrs};

use super::tls::Trust;
use crate::database::Outcome;

pub(super) struct Settings {
    pub config: Config,
    pub trust: Trust,
}

impl Settings {
    /// No message quotes the URL.
    pub fn parse(url: &str) -> Outcome<Self> {
        let url = url.trim();
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err("expected a URL such as postgres://ROLE:PASSWORD@HOST/DATABASE".into());
        }
        if url.matches('@').count() > 1 {
            return Err("in a PostgreSQL URL, write @ in a role or password as %40".into());
        }
        let host_at = url.find('@').unwrap_or(0);
        let query_at = (url[host_at..].find('?')).map_or(url.len(), |at| host_at + at);
        let (base, query) = url.split_at(query_at);
        let (mut mode, mut roots, mut others) = ("prefer", None, Vec::new());
        for parameter in query.trim_start_matches('?').split_terminator('&') {
            match parameter.split_once('=') {
                Some(("sslmode", value)) => mode = value,
                Some(("sslrootcert", value)) => roots = Some(decoded(value)?),
                _ => others.push(parameter),
            }
        }
        let mut config = parse(&format!("{base}?{}", others.join("&")))?;
        if config.get_hosts().is_empty() {
            return Err("the PostgreSQL URL names no host".into());
        }
        if config.get_target_session_attrs() != TargetSessionAttrs::Any {
            return Err("target_session_attrs is not supported: name the server to read".into());
        }
        if config.get_application_name().is_none() {
            config.application_name("tapebox");
        }
        let ssl_mode = match mode {
            "disable" => SslMode::Disable,
            "allow" | "prefer" if roots.as_deref() != Some("system") => SslMode::Prefer,
            "allow" | "prefer" | "require" | "verify-ca" | "verify-full" => SslMode::Require,
            _ => {
                return Err(
                    "sslmode must be disable, prefer, require, verify-ca or verify-full".into(),
                );
            }
        };
        config.ssl_mode(ssl_mode);
        let trust = match (mode, roots.as_deref()) {
            ("disable", _) | ("allow" | "prefer" | "require", None) => Trust::Anyone,
            (_, None | Some("system")) => Trust::System,
            (_, Some(path)) => Trust::Roots {
                path: path.into(),
                checks_name: mode == "verify-full",
            },
        };
        Ok(Self { config, trust })
    }
}

fn parse(url: &str) -> Outcome<Config> {
    url.parse().map_err(|error: tokio_postgres::Error| {
        let cause = error.into_source().map(|cause| cause.to_string());
        format!("bad PostgreSQL URL: {}", cause.unwrap_or_default())
    })
}

/// Has the driver undo a value's percent escapes.
fn decoded(value: &str) -> Outcome<String> {
    let config = parse(&format!("postgres://@?options={value}"))?;
    Ok(config.get_options().unwrap_or_default().into())
}
