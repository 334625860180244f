//! Reads a `postgres://` URL. No error and no printed form has the password in it.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

use super::failure::with_causes;
use super::tls::TlsFiles;
use crate::error::{Error, Result};

const DEFAULT_SCHEMA: &str = "playervault";
const CONNECT_WITHIN: Duration = Duration::from_secs(5);
const KEEPALIVE: Duration = Duration::from_secs(10);

pub(in super::super) struct Url {
    /// One for each host, in the URL's order.
    pub(super) servers: Vec<Server>,
    /// Safe to put between double quotes.
    pub(super) schema: String,
    pub(super) tls: TlsFiles,
    shown: String,
}

pub(super) struct Server {
    pub(super) config: Config,
    pub(super) name: String,
    /// For the whole handshake, so that a frozen host does not hide the next.
    pub(super) connect_within: Duration,
}

/// The parameters that tokio-postgres does not know, or that mean more here.
#[derive(Default)]
struct Ours {
    schema: Option<String>,
    ssl_mode: Option<SslMode>,
    tls: TlsFiles,
}

fn invalid(why: impl fmt::Display) -> Error {
    Error::invalid(format_args!("the postgres:// URL is not valid: {why}"))
}

impl Url {
    pub(in super::super) fn parse(text: &str) -> Result<Self> {
        let rest = text.split_once("://").map_or(text, |(_, rest)| rest);
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        // Otherwise a piece of the password could be taken for a host, and be shown or looked up.
        if login.contains(['@', '/', '?']) {
            return Err(invalid("write @, / and ? in a name or a password as %40, %2F and %3F"));
        }
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, database) = place.split_once('/').unwrap_or((place, ""));
        let parameters: Vec<_> = query.split('&').filter(|pair| !pair.is_empty()).collect();

        let (mut ours, mut theirs, mut shown) = (Ours::default(), Vec::new(), Vec::new());
        for pair in &parameters {
            let (name, value) =
                pair.split_once('=').ok_or_else(|| invalid("a parameter has no ="))?;
            let name = decoded(name)?;
            shown.extend((name != "password").then_some(*pair));
            theirs.extend((!ours.take(&name, value)?).then_some(*pair));
        }
        if shown.iter().chain([&place]).any(|part| part.to_lowercase().contains("password=")) {
            return Err(invalid("the only parameter for a password is `password`, after ? or &"));
        }
        let at = if login.is_empty() { "" } else { "@" };
        let server = |host: &str| {
            let url = format!("postgres://{login}{at}{host}/{database}?{}", theirs.join("&"));
            let config = url.parse().map_err(|error| match shown.len() == parameters.len() {
                true => invalid(with_causes(&error)),
                false => invalid("check its parameters, and write & in a password as %26"),
            })?;
            Server::new(config, ours.ssl_mode)
        };
        let servers = hosts.split(',').map(server).collect::<Result<_>>()?;

        let user = login.split_once(':').map_or(login, |(user, _)| user);
        let mark = if shown.is_empty() { "" } else { "?" };
        let shown = format!("postgres://{user}{at}{place}{mark}{}", shown.join("&"));
        let schema = ours.schema.unwrap_or_else(|| DEFAULT_SCHEMA.into());
        Ok(Self { servers, schema, tls: ours.tls, shown })
    }

    pub(super) fn uses_tls(&self) -> bool {
        self.servers.iter().any(|server| server.config.get_ssl_mode() != SslMode::Disable)
    }
}

fn decoded(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    Ok(decoded.map_err(|_| invalid("a parameter is not UTF-8"))?.into())
}

impl Ours {
    /// Returns whether the parameter is one of these.
    fn take(&mut self, name: &str, value: &str) -> Result<bool> {
        let path = || decoded(value).map(PathBuf::from);
        match name {
            "schema" => {
                let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
                if !(1..=63).contains(&value.len()) || !value.bytes().all(is_plain) {
                    return Err(invalid("a schema's name has 1 to 63 of a-z, 0-9 and _"));
                }
                self.schema = Some(value.into());
            }
            "sslmode" => {
                self.ssl_mode = Some(match value {
                    "disable" => SslMode::Disable,
                    "prefer" => SslMode::Prefer,
                    "require" | "verify-ca" | "verify-full" => SslMode::Require,
                    _ => return Err(invalid("sslmode must be verify-full, prefer or disable")),
                });
            }
            "sslrootcert" => {
                self.tls.roots = (value != "system").then(path).transpose()?;
                self.ssl_mode.get_or_insert(SslMode::Require);
            }
            "sslcert" => self.tls.certificate = Some(path()?),
            "sslkey" => self.tls.key = Some(path()?),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

impl Server {
    fn new(mut config: Config, ssl_mode: Option<SslMode>) -> Result<Self> {
        let describe = |host: &Host| match host {
            Host::Tcp(name) => {
                let is_loopback = name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
                (name.clone(), is_loopback || name == "localhost")
            }
            #[cfg(unix)]
            Host::Unix(folder) => (folder.display().to_string(), true),
        };
        let (names, are_local): (Vec<_>, Vec<_>) = config.get_hosts().iter().map(describe).unzip();
        if names.is_empty() || names.iter().any(String::is_empty) {
            return Err(invalid("it names no host"));
        }
        let is_local =
            !are_local.contains(&false) && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        config.ssl_mode(ssl_mode.unwrap_or(if is_local {
            SslMode::Disable
        } else {
            SslMode::Require
        }));
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        if config.get_keepalives_idle() == Config::new().get_keepalives_idle() {
            config.keepalives_idle(KEEPALIVE).keepalives_interval(KEEPALIVE);
        }
        if config.get_application_name().is_none() {
            config.application_name("playervault");
        }
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        let name = format!("{}:{}", names.join(","), config.get_ports().first().unwrap_or(&5432));
        let connect_within = config.get_connect_timeout().copied().unwrap_or(CONNECT_WITHIN);
        Ok(Self { config, name, connect_within })
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_host_gets_the_login_and_the_parameters() {
        let text = "postgresql://game:p%40ss@db1:6000,[::1]/saves?schema=eu_1&connect_timeout=2";
        let url = Url::parse(text).unwrap();
        assert_eq!(
            url.to_string(),
            "postgres://game@db1:6000,[::1]/saves?schema=eu_1&connect_timeout=2"
        );
        assert_eq!(url.schema, "eu_1");
        let names: Vec<_> = url.servers.iter().map(|server| &server.name).collect();
        assert_eq!(names, ["db1:6000", "::1:5432"]);
        for Server { config, connect_within, .. } in &url.servers {
            assert_eq!(config.get_password(), Some(&b"p@ss"[..]));
            assert_eq!((config.get_dbname(), connect_within.as_secs()), (Some("saves"), 2));
        }
    }

    #[test]
    fn only_this_machine_is_reached_without_tls_by_default() {
        for (rest, mode) in [
            ("db.example/saves", SslMode::Require),
            ("10.0.0.1/saves", SslMode::Require),
            ("localhost/saves?hostaddr=10.0.0.1", SslMode::Require),
            ("localhost/saves?sslrootcert=ca.pem", SslMode::Require),
            ("localhost/saves?sslmode=require", SslMode::Require),
            ("localhost/saves", SslMode::Disable),
            ("127.0.0.1:6000", SslMode::Disable),
            ("db.example/saves?sslmode=disable", SslMode::Disable),
        ] {
            let url = Url::parse(&format!("postgres://{rest}")).unwrap();
            assert_eq!(url.servers[0].config.get_ssl_mode(), mode, "{rest}");
        }
    }

    #[test]
    fn no_part_of_a_password_is_shown_however_it_is_mistyped() {
        for password in
            ["QQ", "QQ@QQ", "QQ/QQ", "QQ?QQ", "QQ:QQ", "QQ&QQ", "QQ&QQ=QQ", "QQ%ffQQ", "QQ,QQ"]
        {
            for text in [
                format!("postgres://game:{password}@db/saves"),
                format!("postgres://game:{}/saves", password.replace('@', "")),
                format!("postgres://db/saves?password={password}"),
                format!("postgres://db/saves&password={password}"),
                format!("postgres://db/saves?user=game;password={password}"),
                format!("postgres://db/saves?PASSWORD={password}"),
                format!("postgres://game@db/saves?%70assword={password}&schema=eu"),
            ] {
                let shown =
                    Url::parse(&text).map_or_else(|error| error.to_string(), |url| url.to_string());
                assert!(!shown.contains("QQ"), "{text} gives {shown}");
            }
        }
    }
}
