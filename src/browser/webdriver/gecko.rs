//! Starts geckodriver, which starts one Firefox. Both end with us, even after SIGKILL.

use std::path::Path;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::timeout;
use url::Url;

use crate::browser::BrowserError;
use crate::browser::process::{Group, LONGEST_EXIT, LONGEST_START, last_words};
use crate::browser::profile::Profile;

/// Neither program notices that we are gone. This leads their process group, and kills it when our end of its input closes.
const LIFELINE: &str = "read _; kill -s KILL 0";

/// Dropped in this order, so that nothing writes to the profile while it is removed.
pub struct Gecko {
    _group: Group,
    driver: Child,
    pub profile: Profile,
}

impl Gecko {
    /// Returns the address that it listens on, too.
    pub async fn start(driver: &Path, firefox: &Path, home: &Path) -> Result<(Gecko, Url), BrowserError> {
        let failed = |cause: String| BrowserError::Launch { executable: driver.into(), cause };
        let mut gecko =
            Gecko::spawn(driver, firefox, Profile::create(home)?).map_err(|error| failed(error.to_string()))?;
        let complaint = tokio::spawn(last_words(gecko.driver.stderr.take()));
        let mut log = BufReader::new(gecko.driver.stdout.take().expect("it is piped"));
        let listening = async {
            let mut lines = (&mut log).lines();
            loop {
                if let Some((_, host)) = lines.next_line().await.ok()??.split_once("Listening on ") {
                    return Url::parse(&format!("http://{host}")).ok();
                }
            }
        };
        let Ok(Some(address)) = timeout(LONGEST_START, listening).await else {
            let said = timeout(LONGEST_EXIT, complaint).await.ok().and_then(Result::ok).flatten();
            return Err(failed(said.unwrap_or_else(|| "it opened no port".into())));
        };
        tokio::spawn(async move { tokio::io::copy_buf(&mut log, &mut tokio::io::sink()).await });
        Ok((gecko, address))
    }

    fn spawn(driver: &Path, firefox: &Path, profile: Profile) -> std::io::Result<Gecko> {
        let mut lifeline = Command::new("/bin/sh");
        lifeline.args(["-c", LIFELINE]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let group = Group(lifeline.process_group(0).spawn()?);
        let leader = group.0.id().and_then(|id| id.try_into().ok()).ok_or(std::io::ErrorKind::NotFound)?;
        let driver = Command::new(driver)
            .args(["--host", "127.0.0.1", "--port", "0", "--websocket-port", "0", "--binary"])
            .arg(firefox)
            .arg("--profile-root")
            .arg(profile.path())
            .env("TMPDIR", profile.path())
            .env("MOZ_CRASHREPORTER_DISABLE", "1")
            // Without this, a released Firefox ignores `services.settings.server`, and calls its maker.
            .env("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(leader)
            .spawn()?;
        Ok(Gecko { _group: group, driver, profile })
    }

    pub fn id(&self) -> Option<u32> {
        self.driver.id()
    }
}
