//! How the browser presents itself to a site.

use std::str::FromStr;

use percent_encoding::percent_decode_str;
use secrecy::SecretString;
use url::Url;

/// Whatever is unset is as the browser has it.
#[derive(Clone, Debug, Default)]
pub struct Visitor {
    pub proxy: Option<Proxy>,
    /// A language tag, such as `de-DE`.
    pub locale: Option<String>,
    /// An IANA name.
    pub timezone: Option<String>,
    pub user_agent: Option<String>,
    /// Whether the browser shows its windows.
    pub headed: bool,
}

#[derive(Clone, Debug)]
pub struct Proxy {
    /// Its scheme, host and port, and nothing secret.
    pub server: String,
    /// A user's name and password.
    pub login: Option<(String, SecretString)>,
}

impl FromStr for Proxy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Proxy, Self::Err> {
        const EXPECTED: &str = "write a proxy as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT";
        let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "socks5"));
        let url = url.ok_or(EXPECTED)?;
        let (host, port) = url.host_str().zip(url.port_or_known_default()).ok_or(EXPECTED)?;
        let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let login = (!url.username().is_empty())
            .then(|| (decoded(url.username()), decoded(url.password().unwrap_or_default()).into()));
        if login.is_some() && url.scheme() == "socks5" {
            return Err("Chromium cannot log in to a SOCKS proxy; use an HTTP one");
        }
        Ok(Proxy { server: format!("{}://{host}:{port}", url.scheme()), login })
    }
}
