//! Where alerts go.

use lettre::SmtpTransport;
use lettre::message::Mailbox;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{file, require};
use crate::config::use_tls;
use crate::engine::is_own_machine;
use crate::monitor::alerts::LONGEST_SEND;

/// Its addresses are secrets too, so it has no `Debug`.
pub enum Channel {
    Webhook { url: Url, secret: Option<SecretString> },
    Slack { url: Url },
    Ntfy { url: Url, token: Option<SecretString> },
    Email { smtp: SmtpTransport, from: Mailbox, to: Vec<Mailbox> },
}

impl Channel {
    pub(super) fn new(written: file::Channel) -> Result<Channel, String> {
        let file::Channel { webhook, secret, slack, ntfy, token, email, from, smtp } = written;
        require(secret.is_none() || webhook.is_some(), "`secret` goes only with `webhook`")?;
        require(token.is_none() || ntfy.is_some(), "`token` goes only with `ntfy`")?;
        require(from.is_none() && smtp.is_none() || email.is_some(), "`from` and `smtp` go only with `email`")?;
        match (webhook, slack, ntfy, email) {
            (Some(url), None, None, None) => Ok(Channel::Webhook { url: url.0, secret: secret.map(|own| own.0) }),
            (None, Some(url), None, None) => Ok(Channel::Slack { url: url.0 }),
            (None, None, Some(url), None) => Ok(Channel::Ntfy { url: url.0, token: token.map(|own| own.0) }),
            (None, None, None, Some(to)) => {
                let mailbox = |text: &String| text.trim().parse().map_err(|_| format!("{text:?} is no e-mail address"));
                let to: Vec<Mailbox> = to.into_list().iter().map(mailbox).collect::<Result<_, _>>()?;
                let first = to.first().ok_or("`email` is empty")?;
                let from = from.as_ref().map(mailbox).transpose()?.unwrap_or_else(|| first.clone());
                let smtp = smtp.ok_or("`smtp` is missing; write it as smtps://USER:PASSWORD@HOST")?;
                Ok(Channel::Email { smtp: transport(smtp.0.expose_secret())?, from, to })
            }
            _ => Err("give one of `webhook`, `slack`, `ntfy` and `email`".into()),
        }
    }
}

/// A password never crosses a network in the clear, unless the address says so.
fn transport(address: &str) -> Result<SmtpTransport, &'static str> {
    const EXPECTED: &str = "write `smtp` as smtps://USER:PASSWORD@HOST, or smtp://USER:PASSWORD@HOST:587 for STARTTLS";
    let mut url = Url::parse(address).map_err(|_| EXPECTED)?;
    // Only a web address has its host read as a number.
    let is_local =
        Url::parse(&format!("http://{}", url.host_str().ok_or(EXPECTED)?)).is_ok_and(|host| is_own_machine(&host));
    match url.query() {
        None if url.scheme() == "smtp" && !is_local => url.set_query(Some("tls=required")),
        Some("tls=off") => url.set_query(None),
        _ => {}
    }
    use_tls();
    Ok(SmtpTransport::from_url(url.as_str()).map_err(|_| EXPECTED)?.timeout(Some(LONGEST_SEND)).build())
}
