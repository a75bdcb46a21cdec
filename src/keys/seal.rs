//! Authenticated encryption of small values.

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hmac;

/// AES-GCM-SIV, so that even a repeated nonce reveals only that two values are equal.
pub struct Seal(LessSafeKey);

impl Seal {
    pub(super) fn derive(parent: &hmac::Key, purpose: &str) -> Self {
        let bytes = hmac::sign(parent, format!("seal:{purpose}").as_bytes());
        Self(LessSafeKey::new(UnboundKey::new(&AES_256_GCM_SIV, bytes.as_ref()).expect("the key has 32 bytes")))
    }

    /// Encrypts under a random nonce, adding 28 bytes.
    pub fn close(&self, plain: &[u8]) -> Vec<u8> {
        let nonce: [u8; NONCE_LEN] = rand::random();
        [&nonce[..], &self.encrypt(nonce, plain, b"")].concat()
    }

    pub fn open(&self, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, encrypted) = sealed.split_first_chunk()?;
        self.decrypt(*nonce, encrypted, b"")
    }

    /// Always the same bytes for the same input, adding 16. It opens only in the same `context`.
    pub fn close_stable(&self, plain: &[u8], context: &[u8]) -> Vec<u8> {
        self.encrypt([0; NONCE_LEN], plain, context)
    }

    pub fn open_stable(&self, sealed: &[u8], context: &[u8]) -> Option<Vec<u8>> {
        self.decrypt([0; NONCE_LEN], sealed, context)
    }

    fn encrypt(&self, nonce: [u8; NONCE_LEN], plain: &[u8], context: &[u8]) -> Vec<u8> {
        let mut bytes = plain.to_vec();
        let sealed =
            self.0.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(context), &mut bytes);
        sealed.expect("the value is far below the cipher's limit");
        bytes
    }

    fn decrypt(&self, nonce: [u8; NONCE_LEN], encrypted: &[u8], context: &[u8]) -> Option<Vec<u8>> {
        let mut bytes = encrypted.to_vec();
        let length =
            self.0.open_in_place(Nonce::assume_unique_for_key(nonce), Aad::from(context), &mut bytes).ok()?.len();
        bytes.truncate(length);
        Some(bytes)
    }
}
