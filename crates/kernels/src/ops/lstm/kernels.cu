// Some columns of one row: the gates after their activations, and the cell before and after the step.
template <class P> struct LstmStep {
    P input, forget, output, candidate, before, cell;

    DEVICE LstmStep(Grid grid, Floats gates, Floats last, u64 row, u32 column) {
        auto gate = [&](u32 index) { return P::load(gates, (4 * row + index) * grid.width() + column); };
        auto share = [](P x) { return P::of([&](u32 i) { return sigmoid(x.at[i]); }); };
        input = share(gate(0));
        forget = share(gate(1));
        output = share(gate(2));
        candidate = squashed(gate(3));
        before = last.given() ? P::load(last, (grid.items + row) * grid.width() + column) : P{};
        cell = forget * before + input * candidate;
    }

    static DEVICE P squashed(P x) {
        return P::of([&](u32 i) { return 2.0f * sigmoid(2.0f * x.at[i]) - 1.0f; });
    }
};

KERNEL(lstm_cell, Grid grid, Floats gates, Floats last, Out out) {
    grid.packs([&](u64 row, u32 column, auto zeros) {
        LstmStep<decltype(zeros)> step(grid, gates, last, row, column);
        (step.output * step.squashed(step.cell)).store(out, row * grid.width() + column);
        step.cell.store(out, (grid.items + row) * grid.width() + column);
    });
}

KERNEL(lstm_cell_gradient, Grid grid, Floats gates, Floats last, Floats gradient, Out to_gates, Out to_last) {
    grid.packs([&](u64 row, u32 column, auto zeros) {
        using P = decltype(zeros);
        LstmStep<P> step(grid, gates, last, row, column);
        u64 state = row * grid.width() + column, cell = state + grid.items * grid.width();
        P one = P::all(1.0f), shown = step.squashed(step.cell), from_state = P::load(gradient, state);
        P passed = P::load(gradient, cell) + from_state * step.output * (one - shown * shown);
        auto give = [&](u32 index, P value) { value.store(to_gates, (4 * row + index) * grid.width() + column); };
        give(0, passed * step.candidate * step.input * (one - step.input));
        give(1, passed * step.before * step.forget * (one - step.forget));
        give(2, from_state * shown * step.output * (one - step.output));
        give(3, passed * step.input * (one - step.candidate * step.candidate));
        zeros.store(to_last, state);
        (passed * step.forget).store(to_last, cell);
    });
}
