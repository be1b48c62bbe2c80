//! Reads a live cluster into the objects of the quota engine.
