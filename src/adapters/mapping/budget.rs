//! What one evaluation may spend. jaq has no limits of its own, but it asks for its table of terms before each step,
//! so that is where steps are counted. Running out unwinds the evaluation, which jq's `try` cannot catch.

use std::cell::Cell;

use jaq_core::data::HasLut;
use jaq_core::{DataT, Lut};
use jaq_json::Val;

use crate::adapters::json::MAX_DEPTH;

const BASE_STEPS: usize = 500_000;
const STEPS_PER_INPUT_BYTE: usize = 16;
const BASE_BYTES: usize = 16 << 20;
const BYTES_PER_INPUT_BYTE: usize = 32;
const BYTES_PER_VALUE: usize = 4;

/// The payload that an evaluation unwinds with.
pub struct Spent;

pub struct Budget {
    steps: Cell<usize>,
    bytes: Cell<usize>,
}

impl Budget {
    pub fn for_input(bytes: usize) -> Self {
        Self {
            steps: Cell::new(BASE_STEPS + STEPS_PER_INPUT_BYTE * bytes),
            bytes: Cell::new(BASE_BYTES + BYTES_PER_INPUT_BYTE * bytes),
        }
    }

    /// Charges a value's whole size, shared parts too, since printing or comparing it visits each of them.
    pub fn charge(&self, value: &Val) {
        self.charge_at(value, 0);
    }

    fn charge_at(&self, value: &Val, depth: usize) {
        spend(&self.bytes, if depth > MAX_DEPTH { usize::MAX } else { BYTES_PER_VALUE });
        match value {
            Val::TStr(text) | Val::BStr(text) => spend(&self.bytes, text.len()),
            Val::Arr(items) => items.iter().for_each(|item| self.charge_at(item, depth + 1)),
            Val::Obj(fields) => fields.iter().flat_map(<[_; 2]>::from).for_each(|part| self.charge_at(part, depth + 1)),
            Val::Null | Val::Bool(_) | Val::Num(_) => {}
        }
    }
}

fn spend(left: &Cell<usize>, cost: usize) {
    // Unlike `panic!`, this prints nothing.
    left.set(left.get().checked_sub(cost).unwrap_or_else(|| std::panic::resume_unwind(Box::new(Spent))));
}

/// Tells jaq which types an evaluation works with.
pub struct Metered;

impl DataT for Metered {
    type V<'a> = Val;
    type Data<'a> = Meter<'a>;
}

#[derive(Clone)]
pub struct Meter<'a> {
    pub terms: &'a Lut<Metered>,
    pub budget: &'a Budget,
}

impl<'a> HasLut<'a, Metered> for Meter<'a> {
    fn lut(&self) -> &'a Lut<Metered> {
        spend(&self.budget.steps, 1);
        self.terms
    }
}
