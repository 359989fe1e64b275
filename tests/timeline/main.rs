//! `roctape timeline`, on traces whose every event is written here.

mod browser;
mod budget;
mod lanes;
mod page;
mod panels;
mod recording;
mod source;
mod svg;
mod tracks;
mod view;
mod windows;
