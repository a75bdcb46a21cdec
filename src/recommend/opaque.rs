//! The strings that a Host holds but cannot read. Each is encrypted for one caller, and means nothing from another.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use uuid::Uuid;

use crate::keys::{Keyring, Seal};

/// Ids are padded to a multiple of this, so that their length does not tell `r_9` from `r_10`.
const ID_BLOCK: usize = 16;

pub struct Opaque {
    recipient_keys: Seal,
    item_ids: Seal,
    cursors: Seal,
}

impl Opaque {
    pub fn new(keys: &Keyring) -> Self {
        Self {
            recipient_keys: keys.seal("recipient keys"),
            item_ids: keys.seal("item ids"),
            cursors: keys.seal("cursors"),
        }
    }

    pub fn recipient_key(&self, caller: &str, recipient: Uuid) -> String {
        close(&self.recipient_keys, recipient.as_bytes(), caller.as_bytes())
    }

    pub fn open_recipient_key(&self, caller: &str, key: &str) -> Option<Uuid> {
        Uuid::from_slice(&open(&self.recipient_keys, key, caller.as_bytes())?).ok()
    }

    /// Stands for an item of a friend's list.
    pub fn item_id(&self, caller: &str, recipient: Uuid, id: &str) -> String {
        let mut plain = [recipient.as_bytes(), id.as_bytes()].concat();
        plain.resize(plain.len().next_multiple_of(ID_BLOCK), 0);
        close(&self.item_ids, &plain, caller.as_bytes())
    }

    pub fn open_item_id(&self, caller: &str, text: &str) -> Option<(Uuid, String)> {
        let plain = open(&self.item_ids, text, caller.as_bytes())?;
        let (recipient, id) = plain.split_first_chunk()?;
        Some((Uuid::from_bytes(*recipient), str::from_utf8(id).ok()?.trim_end_matches('\0').into()))
    }

    /// `binding` is everything that must be the same when the cursor comes back.
    pub fn cursor(&self, binding: &[&[u8]], place: &[u8]) -> String {
        close(&self.cursors, place, &binding.join(&0))
    }

    pub fn open_cursor(&self, binding: &[&[u8]], cursor: &str) -> Option<Vec<u8>> {
        open(&self.cursors, cursor, &binding.join(&0))
    }
}

fn close(seal: &Seal, plain: &[u8], context: &[u8]) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(seal.close_stable(plain, context))
}

fn open(seal: &Seal, text: &str, context: &[u8]) -> Option<Vec<u8>> {
    seal.open_stable(&BASE64_URL_SAFE_NO_PAD.decode(text).ok()?, context)
}
