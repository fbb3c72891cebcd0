//! Any bytes, as a `.npy` file, must give an error, or an array that survives being saved and read again.
#![no_main]

// The reader is part of the command, of which the rest is not needed here.
#[allow(dead_code)]
#[path = "../../src/bin/pykern/command"]
mod command {
    pub mod array;
    pub mod header;
    pub mod npy;
    pub mod table;
    pub mod value;
}

use command::array;
use command::npy::{self, Contents};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(contents) = npy::read(bytes) else { return };
    let saved = match &contents {
        Contents::Numbers(array) => [&npy::header(&array::descr(array.dtype), &array.shape)[..], &array.bytes].concat(),
        Contents::Records(table) => [&npy::header(&table.fields.descr, &table.shape)[..], &table.bytes].concat(),
    };
    // A header that was near the limit may have grown past it.
    assert!(npy::read(&saved[..]).map_or_else(|why| why.contains("past the limit"), |again| again == contents));
});
