use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use quotum_engine::{Quantity, ResourceList};
use serde_json::json;

fn q(text: &str) -> Quantity {
    text.parse().unwrap()
}

#[test]
fn prints_as_the_server_does() {
    let cases = [
        ("1000m", "1"),
        ("1.5Gi", "1536Mi"),
        ("0.1Gi", "107374182400m"),
        ("1024Mi", "1Gi"),
        ("1.5Ki", "1536"),
        ("0.5Ki", "512"),
        ("1000000", "1M"),
        ("0.5", "500m"),
        (".5", "500m"),
        ("1e-1", "100e-3"),
        ("1e1", "10"),
        ("0.1n", "1n"),
        ("-0.1n", "-1n"),
        ("Gi", "0"),
        ("0Mi", "0"),
        ("9007199254740993", "9007199254740993"),
        ("16Ei", "9223372036854775807"),
        ("1e40", "10e39"),
    ];
    for (text, printed) in cases {
        assert_eq!(q(text).to_string(), printed, "{text}");
    }
}

#[test]
fn keeps_some_spellings_until_it_computes() {
    for text in ["+1", "1E3", "129e6", "1.500", "01"] {
        assert_eq!(q(text).to_string(), text);
    }
    assert_eq!((&q("+1") + &q("0")).to_string(), "1");
}

#[test]
fn says_what_is_wrong_with_a_text() {
    for (text, cause) in [
        ("512MB", r#""MB" is not one of"#),
        ("1K", r#""K" is not one of"#),
        ("1 Gi", "not a quantity"),
        ("1,5", "not a quantity"),
        ("", "not a quantity"),
        ("1e999", "at most 400 digits"),
    ] {
        let error = text.parse::<Quantity>().unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn a_list_rounds_up_to_thousandths_and_takes_bare_numbers() {
    let list: ResourceList =
        serde_json::from_value(json!({"a": "0.0001", "b": 0.5, "c": 1000, "d": null, "e": " 1Gi "})).unwrap();
    assert_eq!(list.to_string(), "a=1m,b=500m,c=1k,d=0,e=1Gi");
}

#[test]
fn does_not_overflow() {
    let huge = q("8Ei").times(u64::MAX).times(u64::MAX);
    assert_eq!(&(&huge + &q("1n")) - &huge, q("1n"));
    assert_eq!(huge.holds(&q("1n")), u64::MAX);
}

fn quantity() -> impl Strategy<Value = Quantity> {
    "(0|[1-9][0-9]{0,5})(\\.[0-9]{1,4})?(m||k|M|G|Ki|Mi|Gi|e3|e-3)".prop_map(|text| q(&text))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn storing_is_printing_and_reading_again(a in quantity(), b in quantity()) {
        let mut sum = &a + &b;
        let reread = q(&sum.to_string());
        sum.store();
        prop_assert_eq!(&sum, &reread);
        prop_assert_eq!(sum.notation(), reread.notation());
    }

    #[test]
    fn accumulating_is_adding_one_at_a_time(start in quantity(), step in quantity(), count in 0..1500_u64) {
        let (mut quick, mut slow) = (start.clone(), start);
        quick.accumulate(&step, count);
        for _ in 0..count {
            slow += &step;
            slow.store();
        }
        prop_assert_eq!(quick.to_string(), slow.to_string());
    }

    #[test]
    fn holds_is_the_largest_count_that_fits(room in quantity(), unit in quantity()) {
        let count = room.holds(&unit);
        prop_assume!(count < u64::MAX);
        prop_assert!(unit.times(count) <= room && unit.times(count + 1) > room);
    }
}
