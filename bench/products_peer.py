"""One epoch of bench/src/bin/products.rs in DGL, with its own sampler and loader. bench/products.py runs it.

    python bench/products_peer.py FOLDER [--batches N]

It first times a few batches of each way to set up the loader, with and without autocast, and takes the fastest.
It prints one line of JSON.
"""

# ruff: noqa: E402 (the environment must be set before PyTorch is imported)
import argparse
import json
import os
import resource
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages: PyTorch's fastest allocator setting
os.environ.setdefault("DGLBACKEND", "pytorch")

import dgl
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

BATCH_SIZE = 1024
# DGL lists the fan-outs from the first layer to the last, so the batch's own nodes keep 15.
FAN_OUT = [5, 10, 15]
WIDTHS = [100, 256, 256, 47]
WARM_UP_BATCHES = 2
TRIAL_BATCHES = 4


class Sage(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(dgl.nn.SAGEConv(a, b, "mean") for a, b in zip(WIDTHS, WIDTHS[1:], strict=False))

    def forward(self, blocks: list[dgl.DGLGraph], h: Tensor) -> Tensor:
        for layer, block in zip(self.layers[:-1], blocks, strict=False):
            h = functional.dropout(functional.relu(layer(block, h), inplace=True), 0.5)
        return self.layers[-1](blocks[-1], h)


class Data:
    def __init__(self, folder: Path) -> None:
        offsets, sources, self.features, labels, train = (
            torch.from_numpy(np.load(folder / f"{name}.npy"))
            for name in ("offsets", "sources", "features", "labels", "train")
        )
        # DGL's default of 64-bit ids: with 32-bit ones, version 2.1 crashes on the full graph.
        self.labels, self.train = labels.long(), train.long()
        self.graph = dgl.graph(("csc", (offsets.long(), sources.long(), torch.tensor([]).long()))).formats("csc")


def steps(data: Data, fused: bool, workers: int, bf16: bool) -> Iterator[dict[str, Any]]:
    """Trains a new model for an epoch, and yields after each step."""
    torch.manual_seed(0)
    dgl.seed(0)
    model = Sage()
    optimiser = torch.optim.Adam(model.parameters(), lr=0.003)
    sampler = dgl.dataloading.NeighborSampler(FAN_OUT, fused=fused)
    loader = dgl.dataloading.DataLoader(
        data.graph, data.train, sampler, batch_size=BATCH_SIZE, shuffle=True, num_workers=workers
    )
    for inputs, outputs, blocks in loader:
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            logits = model(blocks, data.features.index_select(0, inputs)).float()
        loss = functional.cross_entropy(logits, data.labels.index_select(0, outputs))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        yield {
            "loss": loss.item(),
            "parameters": sum(parameter.numel() for parameter in model.parameters()),
            "rows": [block.num_dst_nodes() for block in blocks],
            "edges": [block.num_edges() for block in blocks],
        }


def trial(data: Data, fused: bool, workers: int, bf16: bool) -> float:
    """The mean seconds of a few steps."""
    ends = [time.perf_counter() for _ in islice(steps(data, fused, workers, bf16), WARM_UP_BATCHES + TRIAL_BATCHES)]
    ends = ends[-TRIAL_BATCHES - 1 :]
    seconds = (ends[-1] - ends[0]) / max(len(ends) - 1, 1)
    print(f"fused={fused}, workers={workers}, bf16={bf16}: {seconds:.3f} s a step", file=sys.stderr, flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--batches", type=int)
    args = parser.parse_args()
    data = Data(args.folder)
    if args.batches:
        data.train = data.train[: args.batches * BATCH_SIZE]

    setups = [(True, 0), (False, 0), (True, max(1, torch.get_num_threads() // 2))]
    choices = [(*setup, bf16) for setup in setups for bf16 in (False, True)]
    fused, workers, bf16 = min(choices, key=lambda choice: trial(data, *choice))
    start = time.perf_counter()
    epoch = list(steps(data, fused, workers, bf16))
    result = {
        **epoch[0],
        "variant": f"dgl {dgl.__version__}, fused={fused}, workers={workers}, bf16={bf16}",
        "epoch_s": time.perf_counter() - start,
        "batches": len(epoch),
        "loss": sum(step["loss"] for step in epoch) / len(epoch),
        "peak_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
