//! `why` on a node whose pods really run, end and take their time.

mod generate;
mod histories;
mod inputs;
mod namespace;
