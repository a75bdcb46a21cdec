//! Tests of recommend.
