//! Credentials, TLS, and mistakes in setting a fleet up.

use std::process::Command;

use super::rig::Nats;
use crate::daemon::rig::{airline, fares, site};
use crate::kit::{User, assert_has, assert_ok, printed};

#[test]
fn a_server_that_wants_a_password_and_a_certificate_gets_them_and_no_log_does() {
    let folder = User::new();
    for own in [
        "-keyout ca.key -out ca.pem -subj /CN=ca",
        "-keyout own.key -out own.pem -subj /CN=own -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let arguments = format!("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes {own}");
        printed(
            &Command::new("openssl").current_dir(folder.home.path()).args(arguments.split(' ')).output().unwrap(),
            0,
        );
    }
    let [ca, certificate, key] =
        ["ca.pem", "own.pem", "own.key"].map(|name| format!("{}/{name}", folder.home.path().display()));
    let settings = "jetstream { store_dir: data }\nauthorization { user: me, password: 'se@cret' }\n\
                    tls { cert_file: own.pem, key_file: own.key, ca_file: ca.pem, verify: true, timeout: 30 }";
    let (nats, skylark, user) = (Nats::with(folder, settings), airline(|form, _| Some(fares(form, 400))), User::new());
    let [right, wrong] = ["se%40cret", "cret"].map(|password| nats.url().replace("//", &format!("//me:{password}@")));
    let tls = ["--nats-ca", &ca, "--nats-cert", &certificate, "--nats-key", &key];
    for (url, flags, cause) in [(&right, &tls[2..], "--nats-ca"), (&wrong, &tls[..], "--nats-creds")] {
        let said = printed(&user.actiondex(&[&["worker", "--nats", url], flags].concat()), 2);
        assert!(said.contains(cause) && !said.contains("cret"), "{said}");
    }

    user.watch_file(&[&site(&skylark)]);
    let flags = [&["--nats", &right][..], &tls].concat();
    let ([worker], scheduler) = (nats.workers(&flags), nats.scheduler(&user, &flags));
    assert_ok(&scheduler.execute(9).json);
    assert!(![scheduler.lines(), worker.process.lines()].concat().concat().contains("cret"));
}

#[test]
fn a_mistake_is_named() {
    let (nats, plain, user, other) = (Nats::start(), Nats::with(User::new(), ""), User::new(), User::new());
    let skylark = airline(|_, _| None);
    let [_, file] = [&user, &other].map(|user| user.watch_file(&[&site(&skylark)]));
    let (_scheduler, url) = (nats.scheduler(&user, &[]), nats.url());
    for (arguments, cause) in [
        (&["serve", "--config", &file, "--nats", &url][..], "another actiondex serves the fleet"),
        (&["serve", "--config", &file, "--nats", &plain.url()], "nats-server -js"),
        (&["worker"], "ACTIONDEX_NATS"),
        (&["worker", "--nats", &url, "--fleet", "a.b"], "letters, digits and hyphens"),
        (&["worker", "--nats", &url, "--nats-creds", &file], "neither a user's JWT"),
        (&["worker", "--nats", &url, "--nats-ca", "missing.pem"], "cannot read missing.pem"),
    ] {
        assert_has(&printed(&other.actiondex(arguments), 2), &[cause]);
    }
    nats.scheduler(&other, &["--fleet", "second"]).stop();
}
