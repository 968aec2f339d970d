//! What a new session is asked to be. An endpoint does not say beforehand which browser it has, so both get their options.

use fantoccini::wd::Capabilities;
use serde_json::{Value as Json, json};

use crate::browser::{Recipe, Source, VIEWPORT};

/// In milliseconds. A longer wait is asked for again, so that the session is never long deaf to being ended.
const LONGEST_SCRIPT: u32 = 1000;

const PREFERENCES: &str = include_str!("firefox.toml");

pub fn capabilities(recipe: &Recipe) -> Capabilities {
    let (width, height) = VIEWPORT;
    let ours = ["--force-prefers-reduced-motion".into(), format!("--window-size={width},{height}")];
    let mut all = json!({
        "webSocketUrl": true,
        "acceptInsecureCerts": false,
        "pageLoadStrategy": "none",
        "unhandledPromptBehavior": "ignore",
        "timeouts": {"script": LONGEST_SCRIPT},
        "goog:chromeOptions": {"args": ([&ours[..], &recipe.chromium_switches()].concat())},
        "moz:firefoxOptions": firefox_options(recipe),
    });
    match recipe.proxy.as_ref().and_then(|proxy| proxy.split_once("://")) {
        Some(("socks5", host)) => all["proxy"] = json!({"proxyType": "manual", "socksProxy": host, "socksVersion": 5}),
        Some((_, host)) => all["proxy"] = json!({"proxyType": "manual", "httpProxy": host, "sslProxy": host}),
        None => {}
    }
    if let Source::Remote(address) = &recipe.source {
        for (name, value) in address.query_pairs() {
            // A version may look like a number.
            all[&*name] = Some(typed(&value)).filter(|own| !own.is_number()).unwrap_or(value.into());
        }
    }
    all.as_object().cloned().unwrap_or_default()
}

fn typed(text: &str) -> Json {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

fn firefox_options(recipe: &Recipe) -> Json {
    let mut groups: Json = toml::from_str(PREFERENCES).expect("the built-in preferences are TOML");
    let wanted = [("always", true), ("no_media", !recipe.loads_media), ("proxy", recipe.proxy.is_some())];
    let mut preferences = serde_json::Map::new();
    for (group, _) in wanted.into_iter().filter(|&(_, is_wanted)| is_wanted) {
        preferences.extend(groups[group].as_object_mut().map(std::mem::take).unwrap_or_default());
    }
    preferences.extend(recipe.locale.clone().map(|locale| ("intl.accept_languages".into(), locale.into())));
    preferences.extend(recipe.preferences.iter().map(|(name, value)| (name.clone(), typed(value))));
    let mut args = vec![format!("--width={}", VIEWPORT.0), format!("--height={}", VIEWPORT.1)];
    args.extend((!recipe.is_headed).then(|| "--headless".into()));
    args.extend(recipe.switches.iter().cloned());
    json!({"args": args, "prefs": preferences})
}
