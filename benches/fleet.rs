//! The scheduler's ceiling: a real `serve` and a real `nats-server`, with workers that answer at once and have no browser.
//! `SEARCHES` and `SITES` set the size.

mod served;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use async_nats::jetstream::consumer::PullConsumer;
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use served::{DESTINATIONS, DETAILS, OFFERS_A_CHECK, ORIGINS, Process, ROUTES, STEP, Served, size};

/// Searches that the workers can run at once.
const PLACES: usize = 64;

fn watch_file(searches: i64, sites: i64) -> String {
    let site = |number| {
        format!(
            "[site.s{number}]\nurl = 'https://s{number}.example/'\nconcurrency = 8\ngap = '0s'\nper_hour = 100000\n\
             [[watch]]\nname = 'w{number}'\nsite = 's{number}'\nflow = 'flight-search'\nevery = '1d'\nalert = {{ new_low = true }}\n\
             params = {{ from = {ORIGINS}, to = {DESTINATIONS}, depart = '+1d..+{}d' }}\n",
            searches / sites / ROUTES
        )
    };
    "listen = '127.0.0.1:0'\n".to_owned() + &(0..sites).map(site).collect::<String>()
}

/// All of a result but its parameters.
fn answer() -> Value {
    let offer = |number| {
        let (mut offer, amount) = (DETAILS.parse::<Value>().unwrap(), format!("{}", 248 + number));
        [offer["amount"], offer["total"], offer["currency"], offer["basis"]] =
            [&amount, &amount, "USD", "total"].map(Value::from);
        offer
    };
    let (offers, steps): (Value, _) =
        ((0..OFFERS_A_CHECK).map(offer).collect(), vec![STEP.parse::<Value>().unwrap(); 7]);
    json!({"status": "ok", "url": "https://s.example/results", "elapsed_ms": 900, "offers": offers, "steps": steps})
}

/// Says to NATS what one place of a worker says.
async fn simulate(client: async_nats::Client, holder: usize) -> Result<(), async_nats::Error> {
    let (jetstream, answer) = (async_nats::jetstream::new(client.clone()), answer().to_string());
    let orders: PullConsumer = jetstream.get_consumer_from_stream("orders", "actiondex_orders").await?;
    let body = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).map(|mut message| message["body"].take());
    loop {
        let mut pulled = orders.batch().max_messages(1).expires(Duration::from_secs(5)).messages().await?;
        let Some(message) = pulled.next().await.transpose()? else { continue };
        let order = body(&message.payload)?;
        let ask = json!({"version": 1, "body": {"job": order["job"], "holder": holder.to_string()}});
        let leave = body(&client.request("actiondex.turns", ask.to_string().into()).await?.payload)?;
        if leave["leave"] == "go" {
            let (job, at, params, rest) =
                (&order["job"], &leave["at"], order["params"].as_str().unwrap(), &answer[1..]);
            let check = format!(
                r#"{{"id":{job},"origin":"schedule","started_at":{at},"attempts":1,"signed_in":false,"result":{{"params":{params},{rest}}}"#
            );
            let returned = format!(r#"{{"version":1,"body":{{"finished":{{"check":{check}}}}}}}"#);
            jetstream.publish("actiondex.results", returned.into()).await?.await?;
        }
        message.ack().await?;
    }
}

fn main() {
    let (searches, sites) = (size("SEARCHES", 40_000), size("SITES", 100));
    let searches = searches - searches % (sites * ROUTES);
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let home = folder.path();
    std::fs::write(home.join("actiondex.toml"), watch_file(searches, sites)).unwrap();

    let mut nats = Command::new("nats-server");
    let mut nats = Process(
        nats.args(["-js", "-a", "127.0.0.1", "-p", "-1", "-sd"]).arg(home).stderr(Stdio::piped()).spawn().unwrap(),
    );
    let mut log = BufReader::new(nats.0.stderr.take().unwrap()).lines().map_while(Result::ok);
    let url = log.find_map(|line| Some(line.split_once("client connections on ")?.1.to_owned())).unwrap();
    let mut served = Served::start(home, &["--nats", &url]);

    let (started, before) = (Instant::now(), served.process.cpu_seconds());
    std::thread::spawn(move || {
        let work = async {
            let client = async_nats::connect(url).await?;
            try_join_all((0..PLACES).map(|holder| simulate(client.clone(), holder))).await
        };
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work).unwrap();
    });
    (0..searches).for_each(|_| assert_eq!(served.next_line("\"checked\"")["status"], "ok"));
    let (seconds, count) = (started.elapsed().as_secs_f64(), searches as f64);

    let store = rusqlite::Connection::open(home.join("history.sqlite")).unwrap();
    let sql = "SELECT count(*), count(DISTINCT search_id), (SELECT page_count * page_size FROM pragma_page_count, pragma_page_size) FROM checks";
    let (stored, distinct, bytes): (i64, i64, i64) = store.query_row(sql, (), |row| row.try_into()).unwrap();
    assert_eq!((stored, distinct), (searches, searches));
    println!("{searches} searches of {sites} sites in {seconds:.1} s, each stored once");
    println!("{:.0} a second, {:.1} million a day", count / seconds, count / seconds * 86400.0 / 1e6);
    let [own, others] = [served.process.cpu_seconds() - before, nats.cpu_seconds()].map(|cpu| cpu / count * 1000.0);
    println!("processor time for each: serve {own:.2} ms, nats-server {others:.2} ms");
    println!("{:.1} kB of history for each", bytes as f64 / count / 1000.0);
    println!("peak memory: serve {} MB, nats-server {} MB", served.process.peak_megabytes(), nats.peak_megabytes());
}
