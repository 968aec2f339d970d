//! Where the NATS servers are, and how to prove who we are to them.

use std::path::PathBuf;

use async_nats::{ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::FleetError;
use crate::config::read_text;
use crate::engine::is_own_machine;

const LONGEST_NAME: usize = 40;

pub struct Nats {
    /// With commas between them. One may have `USER:PASSWORD@` or `TOKEN@`.
    pub servers: SecretString,
    /// Fleets of different names can share a server.
    pub fleet: String,
    /// A `.creds` file, or one with an NKey's seed.
    pub credentials: Option<PathBuf>,
    /// In place of the system's certificates.
    pub ca: Option<PathBuf>,
    /// Our own certificate, and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// Whether TLS may be left out on the way to another machine.
    pub allows_plain: bool,
}

impl Nats {
    pub(super) fn name(&self) -> Result<&str, FleetError> {
        let is_plain = self.fleet.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let problem = || format!("a fleet's name has 1 to {LONGEST_NAME} letters, digits and hyphens");
        let name = Some(&*self.fleet).filter(|name| is_plain && (1..=LONGEST_NAME).contains(&name.len()));
        name.ok_or_else(|| FleetError::Setting(problem()))
    }

    /// The addresses have nothing secret left in them.
    pub(super) fn options(&self) -> Result<(Vec<ServerAddr>, ConnectOptions), FleetError> {
        let malformed = || {
            let problem = "write a NATS server as nats://HOST:PORT or tls://HOST:PORT, with a password percent-encoded";
            FleetError::Setting(problem.into())
        };
        let (mut servers, mut options) = (Vec::new(), ConnectOptions::new());
        for given in self.servers.expose_secret().split(',') {
            let mut url = given.trim().parse().map(ServerAddr::into_inner).map_err(|_| malformed())?;
            let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
            options = match (url.username(), url.password()) {
                ("", None) => options,
                (token, None) => options.token(decoded(token)),
                (user, Some(password)) => options.user_and_password(decoded(user), decoded(password)),
            };
            url.set_password(None).and(url.set_username("")).map_err(|()| malformed())?;
            // Only a web address has its host read as a number.
            let host =
                Url::parse(&format!("http://{}", url.host_str().unwrap_or_default())).map_err(|_| malformed())?;
            if !matches!(url.scheme(), "nats" | "tls") || !matches!(&url[url::Position::BeforePath..], "" | "/") {
                return Err(malformed());
            }
            // Cookies and proxies' passwords pass through it.
            if !is_own_machine(&host) && !self.allows_plain {
                url.set_scheme("tls").map_err(|()| malformed())?;
            }
            servers.push(ServerAddr::from_url(url).map_err(|_| malformed())?);
        }
        let read = |file: &PathBuf| read_text(file).map_err(|error| FleetError::Setting(error.to_string()));
        if let Some(file) = &self.credentials {
            let text = read(file)?;
            options = match text.trim() {
                seed if seed.starts_with("SU") && !seed.contains(char::is_whitespace) => options.nkey(seed.into()),
                _ => options.credentials(&text).map_err(|_| {
                    FleetError::Setting(format!("{} has neither a user's JWT and seed nor a seed", file.display()))
                })?,
            };
        }
        // The client's own error would not say which file it missed.
        if let Some(file) = &self.ca {
            options = read(file).map(|_| options.add_root_certificates(file.clone()))?;
        }
        if let Some((certificate, key)) = &self.identity {
            read(certificate).and(read(key))?;
            options = options.add_client_certificate(certificate.clone(), key.clone());
        }
        Ok((servers, options))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn servers(given: &str, allows_plain: bool) -> Result<Vec<String>, String> {
        let nats = Nats {
            servers: given.into(),
            fleet: "a".into(),
            credentials: None,
            ca: None,
            identity: None,
            allows_plain,
        };
        let (servers, _) = nats.options().map_err(|error| error.to_string())?;
        Ok(servers.iter().map(|server| server.as_url_str().into()).collect())
    }

    #[test]
    fn another_machine_is_reached_by_tls_and_no_address_keeps_its_secret() {
        let given = "nats://me:secret@a.example:4222, secret@127.0.0.1";
        assert_eq!(servers(given, false).unwrap(), ["tls://a.example:4222", "nats://127.0.0.1"]);
        assert_eq!(servers(given, true).unwrap()[0], "nats://a.example:4222");
        for given in ["", "http://secret@a.example", "nats://me:12/secret@a.example", "nats://me:secret,@a.example"] {
            assert!(servers(given, false).is_err_and(|said| !said.contains("secret")), "{given}");
        }
    }
}
