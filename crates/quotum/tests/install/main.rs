//! The ways in which quotum reaches its users: the chart, the plugin, the action and the release.

mod alerts;
mod chart;
mod packaging;
