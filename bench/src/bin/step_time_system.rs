//! `step_time` with the system's allocator, which a program that adds the library starts with.

fn main() -> anyhow::Result<()> {
    nodewise_bench::step::main()
}
