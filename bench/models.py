"""Time each model beside PyTorch Geometric on generated graphs of two sizes, and print one table.

    PEERS/pyg/bin/python bench/models.py [TEXT ...]

Only the rows whose name holds one of the texts are run. Both sides work in float32. The peer gets its edges
normalised beforehand: as a sparse matrix, or where a case says `sparse=False`, as an edge index.
"""

# ruff: noqa: E402 (the environment must be set before PyTorch is imported)

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
warnings.simplefilter("ignore")

import compare
import model_peers as peers
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric.nn import SAGEConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import coalesce, to_torch_csr_tensor, to_undirected

SIZES = (4_000, 40_000)
EDGES_PER_NODE = 6
STEPS = 3

Times = dict[str, float | None]


@dataclass(frozen=True)
class Case:
    model: str
    peer: Callable[[], nn.Module] | None = None
    graph: str = "plain"
    sparse: bool = True

    def __str__(self) -> str:
        return f"`{self.model}`" + ("" if self.graph == "plain" else f", {self.graph}")


def stack(layer: Callable[[int, int], nn.Module], *widths: int, **options: object) -> Callable[[], nn.Module]:
    return partial(peers.Stack, layer, widths, **options)  # type: ignore[arg-type]


CASES = [
    *(Case(f"gcn width={width}", stack(peers.gcn, width)) for width in (7, 33, 100, 500)),
    *(Case("gcn", stack(peers.gcn, 16), graph) for graph in ("hubs", "directed", "weighted")),
    Case("gat", stack(peers.gat, 64), sparse=False),
    Case("gat heads=3 width=33", stack(partial(peers.gat, heads=3), 99), "hubs", sparse=False),
    Case("mlp", stack(peers.Dense, 64)),
    Case("sage", stack(SAGEConv, 64)),
    Case("sage aggregator=pool", stack(peers.Pool, 64)),
    Case("sage aggregator=lstm", stack(peers.Lstm, 64)),
    Case("res-gcn", stack(peers.Shortcut, 64, 64, 64, 64, norm=nn.BatchNorm1d, head=True, input_dropout=0.0)),
    Case("res-sage", stack(SAGEConv, 64, 64, 64, 64, norm=nn.LayerNorm, head=True, input_dropout=0.0)),
    Case("cheb", stack(peers.cheb, 16), sparse=False),
    Case("jknet", peers.JkNet),
    Case("deeper-gcn", peers.DeeperGcn, sparse=False),
    Case("gcnrn", peers.Gcnrn),
    Case("gcn-mm", peers.GcnMm, sparse=False),
    Case("appnp", peers.Appnp),
    Case("gcnii layers=8", partial(peers.Gcnii, 8)),
    Case("grand", peers.Grand),
    Case("label-propagation", peers.LabelPropagation),
    # PyTorch Geometric has none of these.
    *(Case(name) for name in ("grand-lasso", "fast-gcn", "san", "gdr", "trusted", "edl-gcn", "dpn-gcn", "drop-gcn")),
    *(Case(name) for name in ("drgcn", "graph-smote", "rect")),
]


def draw_edges(nodes: int, graph: str) -> np.ndarray:
    random, count = np.random.default_rng(0), EDGES_PER_NODE * nodes
    edges = np.empty(count, [("source", "<u4"), ("target", "<u4"), ("weight", "<f4")])
    edges["source"] = random.integers(nodes, size=count)
    # With this power, a tenth of all the edges end at a handful of nodes.
    edges["target"] = nodes * random.random(count) ** (4 if graph == "hubs" else 1)
    edges["weight"] = 0.1 + random.random(count)
    return edges


def ours(case: Case, nodes: int, edges: np.ndarray) -> Times:
    with tempfile.NamedTemporaryFile() as file:
        edges.tofile(file.name)
        flags = [f"--{case.graph}"] if case.graph in ("directed", "weighted") else []
        flags += [] if case.model == "label-propagation" else ["precision=f32"]
        return compare.ours("model_time", file.name, nodes, *case.model.split(), *flags)


def quickest_ms(run: Callable[[], object]) -> float:
    times = []
    for _ in range(STEPS):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def peer(case: Case, network: nn.Module, nodes: int, drawn: np.ndarray) -> Times:
    index = torch.from_numpy(np.stack([drawn["source"], drawn["target"]]).astype(np.int64))
    weights = torch.from_numpy(drawn["weight"].copy())
    index, weights = gcn_norm(*(coalesce if case.graph == "directed" else to_undirected)(index, weights), nodes)
    edges: peers.Edges = (index, weights if case.model in ("cheb", "gcn-mm") else None)
    if case.sparse:
        edges = (to_torch_csr_tensor(index.flip(0), weights, nodes),)
    x, y = torch.randn(nodes, peers.FEATURES), torch.randint(peers.CLASSES, (nodes,))
    train, parameters = torch.nonzero(torch.arange(nodes) % 5 < 3)[:, 0], list(network.parameters())
    optimizer = torch.optim.Adam(parameters or [x], lr=0.01, weight_decay=5e-4)

    def step() -> None:
        optimizer.zero_grad()
        F.cross_entropy(network(x, edges)[train], y[train]).backward()
        optimizer.step()

    train_ms = quickest_ms(step) if parameters else None
    with torch.no_grad():
        infer_ms = quickest_ms(lambda: network.eval()(x, edges).softmax(1))
    return {"train_ms": train_ms, "infer_ms": infer_ms, "parameters": sum(tensor.numel() for tensor in parameters)}


def row(case: Case) -> list[str]:
    own, other = [], []
    for nodes in SIZES:
        edges = draw_edges(nodes, case.graph)
        own.append(ours(case, nodes, edges))
        other.append(peer(case, case.peer(), nodes, edges) if case.peer else {})
    counts = own[0]["parameters"] or 0, other[0].get("parameters") or 0
    if case.peer and abs(counts[0] - counts[1]) > 0.02 * counts[0]:
        sys.exit(f"{case}: the two sides have {counts} parameters")

    def cell(size: int, key: str) -> str:
        mine, theirs = own[size][key], other[size].get(key)
        return "" if mine is None else f"{mine:.3g}" + (f" ({theirs / mine:.1f}×)" if theirs else "")

    def growth(*keys: str) -> str:
        return next(f"{large / small:.1f}" for key in keys if (small := own[0][key]) and (large := own[1][key]))

    times = [cell(size, key) for key in ("train_ms", "infer_ms") for size in (0, 1)]
    return [str(case), *times, growth("train_ms", "infer_ms"), growth("peak_mib")]


def main() -> None:
    subprocess.run(["cargo", "build", "--release", "--workspace", "--bin", "model_time"], cwd=compare.ROOT, check=True)
    heads = [f"{part}, {nodes:,} nodes" for part in ("Step", "Prediction") for nodes in SIZES]
    print("| Model |", " | ".join(heads), "| Growth in time | Growth in memory |\n" + "|---" * 7 + "|")
    for case in CASES:
        if any(text in str(case) for text in sys.argv[1:] or [""]):
            print("|", " | ".join(row(case)), "|", flush=True)


if __name__ == "__main__":
    main()
