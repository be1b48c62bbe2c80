//! A quantity prints as text that reads back to the same amount, and sums are exact.

#![no_main]

use quotum_engine::Quantity;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (first, second) = text.split_once(' ').unwrap_or((text, "1"));
    let (Ok(first), Ok(second)) = (first.parse::<Quantity>(), second.parse::<Quantity>()) else { return };
    let printed = first.to_string();
    assert_eq!(printed.parse::<Quantity>().ok(), Some(first.clone()), "{printed}");
    let sum = &first + &second;
    assert_eq!(&sum - &second, first);
    assert_eq!(sum.cmp(&first), second.cmp(&Quantity::from(0)));
    assert!(!sum.to_string().is_empty());
});
