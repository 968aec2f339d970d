//! The ways out for a stubborn site. Each passes through the same checks.

use axum::Router;
use serde_json::{Value, json};

use crate::kit::{FLIGHT_FORM, Site, User, assert_ok, assert_refused, echo, offered, page, trip};

fn run(site: &Site, file: &str, params: Value) -> Value {
    let user = User::new();
    user.batch("flight-search", &site.url, &[params], &["--site", &user.write("site.toml", file)]).remove(0)
}

#[test]
fn words_or_a_pin_mend_a_form_with_unknown_wording() {
    let site = Site::serve(
        Router::new()
            .route(
                "/",
                page(FLIGHT_FORM.replace(
                    "<button>Search",
                    "<button type='button'>Help</button> <span id='go' onclick='forms[0].submit()'>Whoosh</span><b>",
                )),
            )
            .route("/results", echo()),
    );
    assert_refused(&run(&site, "", trip()), "not_found");
    assert_ok(&run(&site, "[lexicon.labels.submit_search]\nwords = ['whoosh']", trip()));
    assert_ok(&run(&site, "[pins]\nsubmit_search = '#go'", trip()));
}

#[test]
fn a_results_url_skips_the_form_and_the_page_must_show_every_parameter() {
    let site = Site::serve(Router::new().route("/results", echo()));
    let file = r#"results_url = '/results?a={{ from }}&b={{ to }}&c={{ depart | date("%d %b %Y") }}{% if return %}&d={{ return }}{% endif %}'"#;
    assert_ok(&run(&site, file, trip()));
    assert_eq!(site.requests("/results?"), ["a=SFO&b=JFK&c=09%20Mar%202037"]);
    assert_refused(
        &run(&site, file, json!({"from": "SFO", "to": "JFK", "depart": "2037-03-09", "adults": 2})),
        "unconfirmed",
    );
    assert_refused(&run(&site, &file.replace("{{ to }}", "DEN"), trip()), "query_mismatch");
}

#[test]
fn a_pinned_price_and_a_currency_settle_an_unclear_row() {
    let rows = "<ul><li>06:15 - 14:40 <i>$40</i> <b>$305</b><li>09:00 - 17:20 <i>$45</i> <b>$412</b></ul>";
    let site = Site::serve(Router::new().route("/", page(FLIGHT_FORM)).route("/results", page(rows)));
    assert_refused(&run(&site, "", trip()), "unclear_price");
    let result = run(&site, "currency = 'cad'\n[pins]\noffer = 'li'\noffer_price = 'li b'", trip());
    assert_eq!([offered(&result, "amount"), offered(&result, "currency")], [["305", "412"], ["CAD", "CAD"]]);
}

#[test]
fn a_feed_is_read_from_the_responses_that_the_page_loads() {
    const FILE: &str = "[feed]\nresponse = '/api/fares'\nlist = '/fares'\namount = '/price'\ncurrency = '/in'\n";
    let site = |heading: &str| {
        let results = format!(
            "<h1>{heading}</h1><canvas></canvas><script>fetch('/api/fares').then(() => fetch('/api/fares/more'))</script>"
        );
        let routes = Router::new().route("/", page(FLIGHT_FORM)).route("/results", page(results));
        let first = r#"{"fares": [{"id": 1, "price": "305.10", "in": "EUR"}, {"id": 2, "price": 412, "in": "EUR"}]}"#;
        Site::serve(
            routes
                .route("/api/fares", page(first))
                .route("/api/fares/more", page(r#"{"fares": [{"id": 2, "price": 399.9, "in": "EUR"}]}"#)),
        )
    };
    let with_id = format!("{FILE}id = '/id'");
    assert_eq!(offered(&run(&site("SFO to JFK"), &with_id, trip()), "amount"), ["305.10", "399.9"]);
    assert_refused(&run(&site("SFO to JFK"), FILE, trip()), "unclear_price");
    assert_refused(&run(&site("SFO to DEN"), &with_id, trip()), "query_mismatch");
}
