//! Devices, and the queue that takes launches to each one's driver and brings their faults and prints back.

pub mod cache;
pub mod device;
pub mod group_shape;
mod print_log;
mod queue;
pub mod sharing;
pub mod submission;
pub mod suspect;
pub mod thread;
pub mod unread;
