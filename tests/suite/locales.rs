//! Amounts that the browser's own `Intl.NumberFormat` prints are read back exactly.

use axum::Router;
use rust_decimal::Decimal;

use crate::kit::{Site, User, json_lines, page};

const LOCALES: &str = "en-US:USD en-GB:GBP en-IN:INR en-CA:CAD en-AU:AUD en-NZ:NZD en-SG:SGD en-ZA:ZAR en-IE:EUR en-PH:PHP en-NG:NGN \
    de-DE:EUR de-AT:EUR de-CH:CHF fr-FR:EUR fr-CA:CAD fr-CH:CHF es-ES:EUR es-MX:MXN es-AR:ARS es-CL:CLP es-CO:COP es-PE:PEN it-IT:EUR \
    pt-BR:BRL pt-PT:EUR nl-NL:EUR pl-PL:PLN cs-CZ:CZK hu-HU:HUF ro-RO:RON ru-RU:RUB uk-UA:UAH tr-TR:TRY sv-SE:SEK da-DK:DKK nb-NO:NOK \
    fi-FI:EUR is-IS:ISK el-GR:EUR he-IL:ILS ar-AE:AED ar-SA:SAR ar-EG:EGP ar-KW:KWD hi-IN:INR bn-BD:BDT th-TH:THB vi-VN:VND id-ID:IDR \
    ms-MY:MYR ja-JP:JPY ko-KR:KRW zh-CN:CNY zh-TW:TWD zh-HK:HKD de-DE:USD en-US:JPY fr-FR:GBP en-GB:BHD";
const AMOUNTS_PER_PAGE: usize = 25;

/// `SEED=n` tries other amounts.
#[test]
fn amounts_in_sixty_locales_and_currencies_are_read_back_exactly() {
    let mut state: u64 = std::env::var("SEED").map_or(2027, |seed| seed.parse().unwrap());
    let mut random = |below: u64| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) % below
    };
    let user = User::new();
    let mut faults = Vec::new();
    for (locale, code) in LOCALES.split_whitespace().filter_map(|pair| pair.split_once(':')) {
        let decimals = actiondex::domain::money::Currency::from_code(code).unwrap().exponent().unwrap().into();
        let mut amount = || {
            let (digits, scale) = (1 + random(7) as u32, if random(2) == 0 { 0 } else { decimals });
            Decimal::new(1 + random(10_u64.pow(digits + scale)) as i64, scale).to_string()
        };
        let amounts: Vec<_> = (0..AMOUNTS_PER_PAGE).map(|_| amount()).collect();
        let direction = if ["ar", "he"].contains(&&locale[..2]) { "rtl" } else { "ltr" };
        let html = format!(
            "<!doctype html><html lang={locale} dir={direction}><ul id=list></ul><script>for (const [at, amount] of {amounts:?}.entries()) {{
               const digits = amount.split('.')[1]?.length ?? 0, currencyDisplay = at % 3 ? 'symbol' : 'code';
               const options = {{ style: 'currency', currency: '{code}', currencyDisplay, minimumFractionDigits: digits, maximumFractionDigits: digits }};
               list.innerHTML += `<li><span>06:15</span> <span>14:40</span> <b>${{new Intl.NumberFormat('{locale}', options).format(amount)}}</b>`;
             }}</script>"
        );
        let site = Site::serve(Router::new().route("/", page(html)));
        let result = json_lines(&user.actiondex(&["extract", &site.url, "--json"])).remove(0);
        let offers = result["offers"].as_array().unwrap();
        let misread =
            amounts.iter().zip(offers).find(|(amount, offer)| offer["amount"] != **amount || offer["currency"] != code);
        if misread.is_some() || offers.len() != amounts.len() {
            faults.push(format!(
                "{locale} {code}: {} offers, {} {:?}",
                offers.len(),
                result["message"],
                misread.map(|(amount, offer)| (amount, offer.to_string()))
            ));
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}
