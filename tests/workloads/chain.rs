//! Spends its time in a second thread, in outer, a closure behind a pointer, and leaf.
use std::hint::black_box;

#[inline(never)]
fn leaf() -> u64 {
    (0..100_000).fold(0, |sum, i| black_box(sum ^ i))
}

#[inline(never)]
fn outer(call: &dyn Fn() -> u64) -> u64 {
    (0..1000).fold(0, |sum, _| sum ^ call())
}

fn main() {
    let worker = std::thread::spawn(|| black_box(outer(black_box(&|| black_box(leaf())))));

    worker.join().unwrap();
}
