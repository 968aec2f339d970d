//! The hosts that a browser may load pages from.

use std::fmt;
use std::str::FromStr;

use url::{Host, Url};

/// Default limits protect real sites, and do not apply to these.
pub fn is_own_machine(site: &Url) -> bool {
    match site.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        None => true,
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hosts {
    pub listed: Vec<HostPattern>,
    /// Whether every port of this machine is allowed too.
    pub loopback: bool,
}

/// `example.com`, `*.example.com` for that and all below it, or either with `:PORT`.
#[derive(Clone, Debug, PartialEq)]
pub struct HostPattern {
    host: String,
    has_subdomains: bool,
    port: Option<u16>,
}

impl Hosts {
    pub fn allows(&self, page: &Url) -> bool {
        matches!(page.scheme(), "http" | "https")
            && (self.loopback && is_own_machine(page) || self.listed.iter().any(|each| each.matches(page)))
    }
}

impl HostPattern {
    /// A site's results are often on another subdomain than its form. One that has no domain keeps to its port.
    pub fn of_site(site: &Url) -> HostPattern {
        match site.domain().filter(|_| !is_own_machine(site)) {
            Some(name) => {
                let name = name.strip_prefix("www.").filter(|rest| rest.contains('.')).unwrap_or(name);
                HostPattern { host: name.into(), has_subdomains: true, port: site.port() }
            }
            None => HostPattern {
                host: site.host_str().unwrap_or_default().into(),
                has_subdomains: false,
                port: site.port_or_known_default(),
            },
        }
    }

    pub fn matches(&self, page: &Url) -> bool {
        let rest = page.host_str().and_then(|host| host.strip_suffix(&self.host));
        rest.is_some_and(|rest| rest.is_empty() || self.has_subdomains && rest.ends_with('.'))
            && self.port.is_none_or(|port| page.port_or_known_default() == Some(port))
    }
}

impl FromStr for HostPattern {
    type Err = &'static str;

    /// A whole address, as one pastes it, stands for its host.
    fn from_str(text: &str) -> Result<HostPattern, &'static str> {
        const EXPECTED: &str = "write a host, such as example.com, *.example.com or 10.0.0.5:8080";
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("http", text.trim()));
        let bare = rest.strip_prefix("*.");
        let url = Url::parse(&format!("{scheme}://{}", bare.unwrap_or(rest))).map_err(|_| EXPECTED)?;
        let host = url.host_str().filter(|host| matches!(url.scheme(), "http" | "https") && !host.contains('*'));
        // An address drops the port that is its scheme's own.
        let is_given = |port: &u16| rest.split('/').next().is_some_and(|own| own.ends_with(&format!(":{port}")));
        let port = url.port().or(url.port_or_known_default().filter(is_given));
        Ok(HostPattern { host: host.ok_or(EXPECTED)?.into(), has_subdomains: bare.is_some(), port })
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.has_subdomains { "*." } else { "" }, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_takes_its_host_and_no_look_alike() {
        for (pattern, page, is_allowed) in [
            ("skylark.example", "https://skylark.example/a", true),
            (" https://Skylark.example/flights?a=1 ", "https://skylark.example/", true),
            ("skylark.example", "https://book.skylark.example/", false),
            ("*.skylark.example", "https://book.skylark.example/", true),
            ("*.skylark.example", "https://skylark.example/", true),
            ("*.skylark.example", "https://notskylark.example/", false),
            ("*.skylark.example", "https://skylark.example.other.example/", false),
            ("skylark.example", "https://skylark.example@other.example/", false),
            ("skylark.example", "ftp://skylark.example/", false),
            ("skylark.example:80", "http://skylark.example:8080/", false),
            ("[::1]:8080", "http://[::1]:8080/", true),
            ("bücher.example", "https://xn--bcher-kva.example/", true),
        ] {
            let hosts = Hosts { listed: vec![pattern.parse().unwrap()], loopback: false };
            assert_eq!(hosts.allows(&page.parse().unwrap()), is_allowed, "{pattern} {page}");
        }
        assert!(["*", "", "a b", "a.*.example", "file:///a"].iter().all(|bad| bad.parse::<HostPattern>().is_err()));
    }

    #[test]
    fn a_site_has_its_subdomains_and_loopback_no_files() {
        let of = |site: &str| HostPattern::of_site(&site.parse().unwrap()).to_string();
        assert_eq!([of("https://www.a.example/"), of("http://localhost:81/")], ["*.a.example", "localhost:81"]);
        assert!(!Hosts { listed: Vec::new(), loopback: true }.allows(&"file:///a.html".parse().unwrap()));
    }
}
