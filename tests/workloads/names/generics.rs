// Rust names of each kind: a method with an inlined callee, one with a ";", and one over 1 KB.
use std::hint::black_box;

#[inline(always)]
fn step(value: u64) -> u64 {
    value.wrapping_mul(value) % (value | 0x10001) + 3 // line of step
}

#[inline(always)]
fn spin(mut value: u64) -> u64 {
    for _ in 0..black_box(2_000_000) {
        value = step(value);
    }
    value
}

trait Work {
    fn work(&self) -> u64;
}

impl Work for [u8; 4] {
    #[inline(never)]
    fn work(&self) -> u64 {
        spin(self[0].into())
    }
}

// Each level of modules adds to the name of the function within.
macro_rules! nest {
    () => {
        #[inline(never)]
        pub fn deepest(value: u64) -> u64 {
            ::spin(value) + 1
        }
    };
    ($level:tt $($rest:tt)*) => {
        mod a_module_whose_name_takes_up_a_good_deal_of_room_in_every_symbol_within_it {
            nest!($($rest)*);
        }
        pub use self::a_module_whose_name_takes_up_a_good_deal_of_room_in_every_symbol_within_it::*;
    };
}

nest!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

fn main() {
    black_box(black_box([5u8; 4]).work() + deepest(black_box(7)));
}
