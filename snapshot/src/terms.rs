//! The kinds of wording, other than labels, that drivers and readers look for.

use serde::{Deserialize, Serialize};

/// A key of a lexicon's `[terms]` table. `docs/lexicons.md` says where each is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Term {
    /// Adds nothing to a caption: "please select", "required".
    Filler,
    /// Says that a field holds a place.
    Place,
    /// Says that a field holds a date.
    Date,
    /// A month's name, which beside a number shows that a field holds a date.
    Month,
    /// The day in a date pattern such as `dd/mm/yyyy`.
    DayPattern,
    MonthPattern,
    YearPattern,
    Next,
    Previous,
    /// Marks a calendar arrow that moves by more than a month.
    Leap,
    Increase,
    Decrease,
    /// Closes a popup and keeps what was chosen in it.
    Confirm,
    Close,
    Decline,
    Accept,
    /// Marks a layer as a request for consent.
    Consent,
    /// Unfolds more of a form.
    MoreOptions,
    /// Leads to a form's next fields.
    Onward,
    /// A class or state name for the chosen one of several.
    Selected,
    /// A class name for something that cannot be chosen.
    Disabled,
    /// A choice that narrows nothing: "Show all".
    Any,
    AllAirports,
    /// Says nothing about which airport is meant: "International".
    Airport,
    /// Marks a suggestion as a station, hotel or district.
    NotAirport,
    NoResults,
    /// Says that a row, or the whole place, has nothing left.
    SoldOut,
    /// Says that the site failed, which is not the same as finding nothing.
    Trouble,
    Blocked,
    Loading,
    /// Loads more offers into the list.
    ShowMore,
    /// Leads to the list's next page.
    NextPage,
    /// Follows the number of offers: "60 flights".
    Results,
    /// Picks an offer.
    Book,
    Advert,
    /// Marks an amount as something other than a fare: a saving, a fee, an instalment.
    NotFare,
    /// Stands between an old price and the one that replaces it.
    Now,
    /// Makes a fee that is named beside an amount a part of that amount.
    Including,
    /// Names the tab that lists the lowest fares.
    Cheapest,
    /// Marks a number as loyalty points.
    Points,
    Total,
    PerPerson,
    PerNight,
    /// Marks a fare as that of one direction.
    PerLeg,
    Nights,
    /// A count of one, in a language that writes it without a digit.
    One,
    Two,
    Nonstop,
    /// Follows the number of a flight's stops.
    Stops,
    /// Follows the hours of a duration.
    Hours,
    Minutes,
    /// Heads offers for another search than the one asked.
    OtherDays,
    /// Opens the choices of a consent layer.
    Settings,
    /// Says that prices are only for those who log in.
    LogIn,
    /// Says that a payment went through.
    Booked,
    /// Introduces the currency of a page: "Prices in".
    PricesIn,
}
