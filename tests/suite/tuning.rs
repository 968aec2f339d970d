//! From a refusal to a mended site file, and keeping it mended.

use serde_json::{Value, json};

use crate::kit::*;

/// A form whose button no lexicon knows, beside another so that its place does not give it away.
fn form_with(button: &str) -> String {
    FLIGHT_FORM.replace("<button>Search</button>", &format!("<button type=button>Help</button> {button}"))
}

const WHOOSH: &str = "<button type=button onclick=form.submit()>Whoosh!</button>";

fn edits(user: &User, arguments: &[&str]) -> Value {
    let output = user.actiondex(&[&["tune", "--json"], arguments].concat());
    printed(&output, 0);
    let mut edits = json_lines(&output).remove(0)["edits"].clone();
    assert_eq!(edits.as_array_mut().unwrap().pop().unwrap()["edit"], "sample");
    edits
}

#[test]
fn the_printed_commands_lead_from_a_refusal_to_an_answer() {
    let (site, user) = (airline_with(&form_with(WHOOSH)), User::new());
    let bin = std::path::Path::new(env!("CARGO_BIN_EXE_actiondex")).parent().unwrap();
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    let shell = |line: &str, code| {
        printed(
            &user.command("sh").env("PATH", &path).current_dir(user.home.path()).args(["-c", line]).output().unwrap(),
            code,
        )
    };
    let after = |text: &str, start: &str| {
        text.lines().find_map(|line| line.trim().strip_prefix(start)).unwrap_or_else(|| panic!("{text}")).to_owned()
    };
    let search = format!("actiondex run flight-search --url {} --from SFO --to JFK --depart 2037-03-09", site.url);

    let refusal = shell(&search, 3);
    assert_has(&refusal, &["needs_review", "not_found at search"]);
    let trace = shell(&after(&refusal, "To see why: "), 0);
    let number = trace.lines().find(|line| line.contains("Whoosh")).unwrap().split(['[', ']']).nth(1).unwrap();
    let tuned = shell(&format!("actiondex tune {}", after(&trace, "actiondex tune ").replace("NUMBER", number)), 0);
    assert_has(&tuned, &[r#"added "whoosh" to the words of submit_search"#]);
    assert_has(&shell(&format!("{search} --site site.toml"), 0), &["ok  from=SFO", "305 USD"]);

    assert_has(&shell("ACTIONDEX_BROWSER=/no/browser actiondex check --site site.toml", 0), &["ok      site.samples/"]);
    let broken = shell("sed -i s/whoosh/woosh/ site.toml; actiondex check --site site.toml", 1);
    assert_has(&broken, &["FAILED", "submit_search: <button> \"Whoosh!\" is no candidate"]);
}

#[test]
fn the_remedy_is_the_smallest_that_works() {
    let user = User::new();
    let tune = |form: String, targets: &[&str]| {
        let (page, site) = (user.write("form.html", form), user.home.path().join("new.toml"));
        let edits = edits(&user, &[&[&*page, "--site", site.to_str().unwrap(), "--dry-run"], targets].concat());
        assert!(!site.exists());
        edits
    };
    assert_eq!(tune(FLIGHT_FORM.into(), &["submit_search=button"]), json!([]));
    let tie = form_with("<button id=go>Search</button><button aria-label='Archive'>Search</button>");
    assert_eq!(
        tune(tie, &["submit_search=#go"]),
        json!([{"edit": "not", "label": "submit_search", "phrase": "archive"}])
    );
    let mute = form_with("<span id=go>Whoosh</span>");
    assert_eq!(
        tune(mute, &["submit_search=#go"]),
        json!([{"edit": "pin", "label": "submit_search", "selector": "#go"}])
    );

    let unknown =
        "<form><label>Whence <input name=a></label><label>Whither <input name=b></label><button>Search</button></form>";
    let words = [("select_departure_city", "whence"), ("select_arrival_city", "whither")];
    assert_eq!(
        tune(unknown.into(), &["select_departure_city=1", "select_arrival_city=[name=b]"]),
        json!(words.map(|(label, phrase)| json!({"edit": "word", "label": label, "phrase": phrase})))
    );
}

#[test]
fn mending_one_layout_keeps_the_others_and_the_files_comments() {
    let user = User::new();
    let site = user.write("site.toml", "# Skylark\ncurrency = 'USD' # always\n");
    let layouts = [
        form_with("<button id=go type=button>Zoom</button>"),
        form_with("<button id=go type=button>Whoosh</button>").replace("Help", "Lift"),
        // As a word, this button's text would tie on the first layout, whose other button has it.
        form_with("").replace("<button ", "<button id=third "),
        form_with("<b id=fourth>Up</b>"),
    ];
    let made: Vec<_> = layouts
        .iter()
        .zip(["#go", "#go", "#third", "#fourth"])
        .map(|(form, right)| {
            edits(&user, &[&user.write("form.html", form), &format!("submit_search={right}"), "--site", &site])[0]
                .clone()
        })
        .collect();
    let made: Vec<_> = made.iter().map(|edit| edit["phrase"].as_str().or(edit["selector"].as_str()).unwrap()).collect();
    assert_eq!(made, ["zoom", "whoosh", "#third", "#third, #fourth"]);
    assert!(std::fs::read_to_string(&site).unwrap().starts_with("# Skylark\ncurrency = 'USD' # always\n"));
    let checked = json_lines(&user.actiondex(&["check", "--site", &site, "--json"]));
    assert_eq!(Vec::from_iter(checked.iter().map(|sample| &sample["ok"])), [true; 4], "{checked:?}");
}

#[test]
fn what_cannot_be_mended_changes_nothing() {
    let user = User::new();
    let (site, page) = (
        user.write("site.toml", "# mine\n"),
        user.write("form.html", form_with("<button id=go disabled>Zoom</button>")),
    );
    for (target, error) in
        [("submit_search=#go", "it is disabled"), ("#go", "which label"), ("submit=#go", "there is no label")]
    {
        assert_has(&printed(&user.actiondex(&["tune", &page, target, "--site", &site]), 2), &[error]);
    }
    assert_eq!(std::fs::read_to_string(&site).unwrap(), "# mine\n");
    assert_has(&printed(&user.actiondex(&["check", "--site", &site]), 2), &["no sample"]);
}

#[test]
fn weights_and_thresholds_are_laid_over_the_built_in_ones() {
    let user = User::new();
    let page = user.write("form.html", FLIGHT_FORM);
    let site = user.write("site.toml", "[weights.tiers]\nhigh = 0.99\n[weights.sources]\nlabel = 0.7\n[[sample]]\npage = 'form.html'\nexpect.select_departure_city = '[name=a]'");
    let index = json_lines(&user.inspect(&[&page, "--json", "--site", &site])).remove(0);
    assert_eq!(index["labels"]["select_departure_city"][0]["tier"], "fallback");
    assert_has(&printed(&user.actiondex(&["check", "--site", &site]), 1), &["wins with only 0.9"]);
}

#[test]
fn an_error_in_a_site_file_has_its_line() {
    let user = User::new();
    let page = user.write("form.html", FLIGHT_FORM);
    for (text, error) in [
        ("[weights.tiers]\nhihg = 0.9", "has no `hihg`"),
        ("[weights.tiers]\nhigh = 85", "from 0 to 1"),
        ("\n[weights.tiers]\nhigh = 0.5", "must not be above"),
        ("\n[weights.parts]\ntext = 0.6", "add up to 1.20"),
        ("[pins]\nsubmit_serch = '#go'", "did you mean `submit_search`"),
        ("[pins]\nsubmit_search = '#go['", "is not a CSS selector"),
        ("\n[lexicon.labels.submit_serch]\nwords = ['go']", "did you mean `submit_search`"),
        ("\n[lexicon.labels.pick_seat]\nfollows = 'nothing'", "refers to the label `nothing`"),
        ("[scorer]\nsha256 = 'abc'\nmodule = 'a.wasm'", "64 digits"),
    ] {
        let output = user.actiondex(&["extract", &page, "--site", &user.write("site.toml", text)]);
        assert_has(&printed(&output, 2), &["site.toml, line 2: ", error]);
    }
}

#[test]
fn a_pin_that_matches_nothing_is_reported_once_the_run_has_needed_it() {
    let (site, user) = (airline_with(FLIGHT_FORM), User::new());
    let file = user.write("site.toml", "[pins]\nsubmit_search = '#gone'\noffer = 'li'\nconfirm_payment = '#later'");
    let result = user.batch("flight-search", &site.url, &[trip()], &["--site", &file]).remove(0);
    assert_ok(&result);
    let warning = format!("{file}, line 2: the pin for submit_search, \"#gone\", matches nothing");
    assert_eq!(strings(&result["warnings"]), [format!("{warning} on the pages of this run")]);
    assert_has(&printed(&user.inspect(&[&site.url, "--site", &file]), 0), &[&warning]);
}
