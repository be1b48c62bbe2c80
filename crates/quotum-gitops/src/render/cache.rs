//! What is kept between runs.
//!
//! Rendered text may hold Secrets, and CI systems upload their caches. So each entry is encrypted with the hash of its
//! inputs and named by the hash of that: only someone who has the inputs can read it, and a damaged one is a miss.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Once;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::digest::{Context, SHA256, SHA256_OUTPUT_LEN, digest};
use ring::rand::{SecureRandom, SystemRandom};

const KEPT_FOR: Duration = Duration::from_hours(30 * 24);
const EXTENSION: &str = "quotum";

/// The hash of all that an entry depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key([u8; SHA256_OUTPUT_LEN]);

impl Key {
    pub fn of<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Key {
        let mut hash = Context::new(&SHA256);
        for part in parts {
            hash.update(&part.len().to_le_bytes());
            hash.update(part);
        }
        Key(hash.finish().as_ref().try_into().expect("SHA-256 has this length"))
    }

    fn cipher(self) -> LessSafeKey {
        LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, &self.0).expect("the cipher takes a key of this length"))
    }
}

pub(super) struct Cache {
    folder: PathBuf,
    is_tidied: Once,
}

impl Cache {
    pub fn new(folder: PathBuf) -> Cache {
        Cache { folder, is_tidied: Once::new() }
    }

    fn path(&self, key: Key) -> PathBuf {
        self.folder.join(BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, &key.0))).with_extension(EXTENSION)
    }

    pub fn read(&self, key: Key) -> Option<Vec<u8>> {
        let mut stored = fs::read(self.path(key)).ok()?;
        let (nonce, sealed) = stored.split_first_chunk_mut::<NONCE_LEN>()?;
        Some(key.cipher().open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), sealed).ok()?.to_vec())
    }

    /// A cache that cannot be written only makes the next run slower, so a failure is not reported.
    pub fn write(&self, key: Key, bytes: &[u8]) {
        self.is_tidied.call_once(|| self.remove_old_entries());
        self.try_to_write(key, bytes);
    }

    fn try_to_write(&self, key: Key, bytes: &[u8]) -> Option<()> {
        let (mut nonce, mut sealed) = ([0; NONCE_LEN], bytes.to_vec());
        SystemRandom::new().fill(&mut nonce).ok()?;
        key.cipher().seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut sealed).ok()?;
        fs::create_dir_all(&self.folder).ok()?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder).ok()?;
        file.write_all(&[nonce.as_slice(), &sealed].concat()).ok()?;
        file.persist(self.path(key)).ok().map(drop)
    }

    fn remove_old_entries(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let path = entry.path();
            let written = entry.metadata().and_then(|metadata| metadata.modified());
            let is_old = written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR));
            if is_old && path.extension().is_some_and(|extension| extension == EXTENSION) {
                let _ = fs::remove_file(path);
            }
        }
    }
}
