//! Any text gives objects that can be found again, or an error with a line.

#![no_main]

use quotum_engine::Object;
use quotum_manifest::{Input, Sources};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = Input::Text { name: "fuzz".into(), text: String::from_utf8_lossy(bytes).into_owned() };
    let mut sources = Sources::default();
    let loaded =
        sources.load(vec![input], |item| Object::read(item.api_version, item.kind, item.node).map(|_| item.origin));
    let loaded = match loaded {
        Ok(loaded) => loaded,
        Err(error) => return assert!(error.line.is_some()),
    };
    for &origin in &loaded.items {
        assert!(sources.value(origin)["kind"].is_string());
    }
    for origin in loaded.items.into_iter().chain(loaded.oddities.iter().map(|oddity| oddity.origin)) {
        sources.template(origin);
        for path in [&[][..], &["metadata", "name"], &["spec", "containers", "0", "resources"], &["data", "a"]] {
            let excerpt = sources.locate(origin, path);
            assert!(excerpt.text.get(excerpt.span).is_some() && !excerpt.text.contains('\n'));
        }
    }
});
