//! Times one training step and one inference pass, with the allocator that the `nodewise` command has.
//!
//! `cargo run --release -p nodewise-bench --bin step_time -- cora-gcn`

use mimalloc::MiMalloc;
use nodewise::kernels::Recycling;

#[global_allocator]
static ALLOCATOR: Recycling<MiMalloc> = Recycling::new(MiMalloc);

fn main() -> anyhow::Result<()> {
    nodewise_bench::step::main()
}
