//! `actiondex doctor`.

use std::io::Write;

use super::{Exit, print};
use crate::browser::{BrowserError, Recipe, Source, is_sandboxed};
use crate::config::{BUILT_IN_FLOWS, Lexicons, Settings};
use crate::engine::Engine;

const PROBE: &str = "data:text/html,<form><input aria-label=From><input aria-label=To><button>Search</button></form>";

pub async fn run() -> anyhow::Result<Exit> {
    let mut exit = Exit::Answered;
    let mut say = |matter: &str, finding: Result<(Option<String>, String), String>| {
        let (verdict, text) = match finding {
            Ok((None, text)) => ("ok", text),
            Ok((Some(warning), _)) => ("warning", warning),
            Err(problem) => {
                exit = Exit::Failed;
                ("problem", problem)
            }
        };
        writeln!(std::io::stdout(), "{verdict:8}{matter:14}{}", print::plain(&text))
    };
    let settings = Settings::from_environment()?;
    let home = std::fs::create_dir_all(&settings.home).and_then(|()| tempfile::tempfile_in(&settings.home));
    let folder = settings.home.display().to_string();
    say(
        "state folder",
        home.map(|_| (None, folder.clone()))
            .map_err(|error| format!("cannot write to {folder}: {error}; set ACTIONDEX_HOME")),
    )?;
    say("flows", Ok((None, BUILT_IN_FLOWS.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", "))))?;
    let found = Recipe::new(&settings).and_then(|_| Source::find(&settings));
    say("browser", found.as_ref().map(|source| (None, source.to_string())).map_err(ToString::to_string))?;
    let Ok(engine) = Engine::new(settings, Lexicons::built_in()) else { return Ok(Exit::Failed) };

    let started = async { Ok((engine.browser_warning().await?, engine.start().await?)) }.await;
    say("version", started.clone().map_err(|error: BrowserError| error.to_string()))?;
    if started.is_ok() {
        let off = (!is_sandboxed()).then(|| "off, since Chromium cannot use it as root; run as another user".into());
        if let Ok(Source::Chromium(_)) = found {
            say("sandbox", Ok((off, "on".into())))?;
        }
        let indexed = engine.inspect(&PROBE.parse()?).await.map_err(|stop| stop.message).and_then(|index| {
            let text = format!("a test form was indexed in {:.0} ms", index.elapsed.as_secs_f64() * 1000.0);
            index
                .page
                .index
                .labels
                .contains_key("submit_search")
                .then_some((None, text))
                .ok_or("a test form was not recognised".into())
        });
        say("index", indexed)?;
    }
    engine.close().await;
    Ok(exit)
}
