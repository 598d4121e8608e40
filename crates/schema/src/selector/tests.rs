use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::codec::arbitrary;

#[test]
fn label_selectors_select() {
    let labels = json!({"tier": "web", "size": "5", "blank": "", "in": "in"});
    let selects = |text: &str| LabelSelector::parse(text).unwrap().matches(|key| labels[key].as_str());
    let matching = "| |tier=web| tier == web |tier!=db|other!=a|tier in (db, web)|other notin (a)|tier,!other|size>4|\
                    size<6|blank=|blank in ()|blank in (a,)|in in (in)";
    matching.split('|').for_each(|text| assert!(selects(text), "{text}"));
    let missing = "tier=db|tier!=web|other|!tier|tier notin(web)|size>5|tier<1|other=|tier,other";
    missing.split('|').for_each(|text| assert!(!selects(text), "{text}"));
}

#[test]
fn malformed_label_selectors_are_refused() {
    for text in "a in|a in (b|a in b|a in (b c)|a,|,a|a,,b|a b|!a=b|=b|a===b|a=b=c|a>b|a>|a=-b|a/b/c|é|!".split('|') {
        assert!(LabelSelector::parse(text).is_err(), "{text}");
    }
}

#[test]
fn the_object_form_prints_sorted() {
    let written = json!({"matchLabels": {"b": "1"}, "matchExpressions": [
        {"key": "c", "operator": "DoesNotExist"}, {"key": "a", "operator": "In", "values": ["y", "x"]}]});
    assert_eq!(LabelSelector::from_value(&written).unwrap().to_string(), "a in (x,y),b=1,!c");
    assert_eq!(LabelSelector::from_labels([("b", "1"), ("a", "")]).to_string(), "a=,b=1");
    assert!(LabelSelector::from_value(&json!({})).unwrap().is_empty());
}

#[test]
fn the_object_form_is_validated() {
    let with = |operator, values| json!({"matchExpressions": [{"key": "a", "operator": operator, "values": values}]});
    for written in [with("In", json!([])), with("Exists", json!(["a"])), with("Gt", json!(["1"])), json!(null)] {
        assert!(LabelSelector::from_value(&written).is_err(), "{written}");
    }
}

#[test]
fn field_selectors_unescape_and_select() {
    let fields = json!({"a": "x,y=\\", "b": "1"});
    let selects = |text: &str| FieldSelector::parse(text).unwrap().matches(|field| fields[field].as_str());
    ["", r"a=x\,y\=\\,b==1,", "c=,b!=2"].into_iter().for_each(|text| assert!(selects(text), "{text}"));
    ["b=2", "b!=1", "c!="].into_iter().for_each(|text| assert!(!selects(text), "{text}"));
    for text in ["a", "a=b=c", r"a=\b", r"a=b\"] {
        assert!(FieldSelector::parse(text).is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(arbitrary::seeded())]

    #[test]
    fn what_parses_prints_to_an_equal_selector(text in "(a|b|1|é|=|!|,|>| |\\(|\\)| in \\(a,b\\)){0,5}") {
        if let Ok(selector) = LabelSelector::parse(&text) {
            prop_assert_eq!(LabelSelector::parse(&selector.to_string()), Ok(selector));
        }
    }
}
