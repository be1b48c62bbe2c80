//! Inputs that a fuzzer found.

use quotum_engine::{Quantity, QuantityError};

#[test]
fn a_quantity_that_is_accepted_prints_as_one_that_is() {
    assert_eq!("2111111100000000000000000000000000e390".parse::<Quantity>(), Err(QuantityError::TooLong));
    for largest in ["1000e396".to_owned(), format!("-{}.000000001", "9".repeat(400))] {
        let quantity: Quantity = largest.parse().unwrap();
        assert_eq!(quantity.to_string().parse(), Ok(quantity));
    }
}
