//! Sends one notice to one channel, once. Trying again is the outbox's matter.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use lettre::message::header::ContentType;
use lettre::{Message, Transport};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use sha2::Sha256;
use url::Url;

use super::Notice;
use crate::config::{post_to, use_tls};
use crate::monitor::config::Channel;
use crate::monitor::{Home, MonitorError};

pub const LONGEST_SEND: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Courier {
    webhook_secret: SecretString,
}

impl Courier {
    pub fn new(home: &Home) -> Result<Courier, MonitorError> {
        use_tls();
        Ok(Courier { webhook_secret: home.webhook_secret()? })
    }

    /// Blocks. An error never holds the channel's address.
    pub fn send(&self, channel: &Channel, notice: &Notice) -> Result<(), String> {
        let json = ("content-type", "application/json");
        match channel {
            Channel::Webhook { url, secret } => {
                let (body, time) = (json!(notice).to_string(), jiff::Timestamp::now().as_second().to_string());
                let signed = signature(secret.as_ref().unwrap_or(&self.webhook_secret), &notice.id, &time, &body);
                post(
                    url,
                    &[json, ("webhook-id", &notice.id), ("webhook-timestamp", &time), ("webhook-signature", &signed)],
                    &body,
                )
            }
            Channel::Slack { url } => {
                let text = format!("{}\n{}", notice.title, notice.text)
                    .replace('&', "&amp;")
                    .replace('<', "&lt;")
                    .replace('>', "&gt;");
                post(url, &[json], &json!({"text": text, "mrkdwn": false, "unfurl_links": false}).to_string())
            }
            Channel::Ntfy { url, token } => {
                let mut url = url.clone();
                url.query_pairs_mut().append_pair("title", &notice.title);
                let bearer = token.as_ref().map(|token| format!("Bearer {}", token.expose_secret()));
                let headers: Vec<_> = bearer.iter().map(|bearer| ("authorization", bearer.as_str())).collect();
                post(&url, &headers, &notice.text)
            }
            Channel::Email { smtp, from, to } => {
                let message = to.iter().cloned().fold(Message::builder(), |message, each| message.to(each));
                let message = message
                    .from(from.clone())
                    .subject(&notice.title)
                    .message_id(Some(format!("<{}@{}>", notice.id, from.email.domain())))
                    .header(ContentType::TEXT_PLAIN)
                    .body(notice.text.clone());
                smtp.send(&message.map_err(|error| error.to_string())?).map(drop).map_err(|error| error.to_string())
            }
        }
    }

    pub(in crate::monitor) fn beat(url: &Url) -> Result<(), String> {
        post(url, &[], "")
    }
}

/// As the Standard Webhooks specification has it.
fn signature(secret: &SecretString, id: &str, time: &str, body: &str) -> String {
    let secret = secret.expose_secret();
    let key =
        secret.strip_prefix("whsec_").and_then(|key| BASE64_STANDARD.decode(key).ok()).unwrap_or_else(|| secret.into());
    let mac = Hmac::<Sha256>::new_from_slice(&key).expect("a key may have any length");
    format!("v1,{}", BASE64_STANDARD.encode(mac.chain_update(format!("{id}.{time}.{body}")).finalize().into_bytes()))
}

fn post(url: &Url, headers: &[(&str, &str)], body: &str) -> Result<(), String> {
    let request = post_to(url, LONGEST_SEND);
    match headers.iter().fold(request, |request, &(name, value)| request.header(name, value)).send(body) {
        Ok(response) if response.status().is_success() => Ok(()),
        Ok(response) => Err(format!("it answered {}", response.status())),
        Err(ureq::Error::BadUri(_)) => Err("its address cannot be used".into()),
        Err(error) => Err(error.to_string()),
    }
}
