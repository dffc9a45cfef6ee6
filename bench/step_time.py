"""Time one full-batch training step and one inference pass of a peer library.

    python step_time.py WORKLOAD VARIANT [--device cuda] [--bf16]

prints one line of JSON: the medians in milliseconds and the process's peak memory.
A step is forward, loss, backward and an Adam update, in float32 or, with --bf16, under autocast.
With --loss-at N it times nothing, and prints the parameter count and the loss of step N.
"""

# ruff: noqa: E402 (the environment must be set before PyTorch is imported)

import argparse
import json
import os
import resource
import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass

os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages: PyTorch's fastest allocator setting
os.environ.setdefault("DGLBACKEND", "pytorch")
warnings.simplefilter("ignore")

import graphs
import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.autograd.function import FunctionCtx


@dataclass(frozen=True)
class Workload:
    graph: str
    layer: str
    hidden: tuple[tuple[int, int], ...]  # (heads, width) of each hidden layer
    input_dropout: float = 0.0
    dropout: float = 0.0
    attention_dropout: float = 0.0
    batch_norm: bool = False
    weight_decay: float = 0.0


def citation(graph: str, layer: str) -> Workload:
    if layer == "gcn":
        return Workload(graph, layer, ((1, 16),), 0.5, 0.5, weight_decay=5e-4)
    return Workload(graph, layer, ((8, 8),), 0.6, 0.6, 0.6, weight_decay=5e-4)


WORKLOADS = {
    **{f"{graph}-{layer}": citation(graph, layer) for graph in ("cora", "pubmed") for layer in ("gcn", "gat")},
    "arxiv-gcn": Workload("arxiv", "gcn", ((1, 256),) * 2, dropout=0.5, batch_norm=True),
    "arxiv-sage": Workload("arxiv", "sage", ((1, 256),) * 2, dropout=0.5, batch_norm=True),
    "arxiv-gat": Workload("arxiv", "gat", ((4, 64),) * 2, dropout=0.5, batch_norm=True),
    "ppi-gat": Workload("ppi", "gat", ((4, 256),) * 2),
}
# "+sparse" keeps bag-of-words features sparse and drops out their non-zeros only.
VARIANTS = ("pyg", "pyg-csr", "pyg-compile", "dgl", "pyg+sparse", "pyg-csr+sparse", "dgl+sparse")


class PygLayer(nn.Module):
    def __init__(self, work: Workload, inputs: int, heads: int, width: int) -> None:
        super().__init__()
        from torch_geometric.nn import GATConv, GCNConv, SAGEConv

        if work.layer == "gcn":
            self.conv = GCNConv(inputs, width, normalize=False)
        elif work.layer == "sage":
            self.conv = SAGEConv(inputs, width)
        else:
            self.conv = GATConv(inputs, width, heads, dropout=work.attention_dropout, add_self_loops=False)

    def forward(self, x: Tensor, edges: tuple) -> Tensor:
        return self.conv(x, *edges)


class DglLayer(nn.Module):
    def __init__(self, work: Workload, inputs: int, heads: int, width: int) -> None:
        super().__init__()
        from dgl.nn import GATConv, GraphConv, SAGEConv

        if work.layer == "gcn":
            self.conv = GraphConv(inputs, width, allow_zero_in_degree=True)
        elif work.layer == "sage":
            self.conv = SAGEConv(inputs, width, "mean")
        else:
            self.conv = GATConv(inputs, width, heads, attn_drop=work.attention_dropout, allow_zero_in_degree=True)

    def forward(self, x: Tensor, edges: tuple) -> Tensor:
        return self.conv(edges[0], x).flatten(1)


class SparseProduct(torch.autograd.Function):
    """Sparse features times a weight matrix; backward uses the transpose that was built once."""

    @staticmethod
    def forward(ctx: FunctionCtx, weight: Tensor, values: Tensor, stem: "SparseProjection") -> Tensor:
        ctx.values, ctx.stem = values, stem
        return F.embedding_bag(stem.columns, weight.detach(), stem.offsets, mode="sum", per_sample_weights=values)

    @staticmethod
    def backward(ctx: FunctionCtx, gradient: Tensor) -> tuple:
        stem = ctx.stem
        values = ctx.values.index_select(0, stem.transposed_order)
        weight = F.embedding_bag(stem.rows, gradient, stem.transposed_offsets, mode="sum", per_sample_weights=values)
        return weight, None, None


class SparseProjection(nn.Module):
    """Dropout and the first weight matrix, applied to sparse features."""

    def __init__(self, features: np.ndarray, outputs: int, dropout: float) -> None:
        super().__init__()
        csr = sp.csr_matrix(features)
        csc = sp.csr_matrix((np.arange(csr.nnz), csr.indices, csr.indptr), csr.shape).tocsc()
        indices = {"columns": csr.indices, "offsets": csr.indptr[:-1], "rows": csc.indices}
        for name, array in {**indices, "transposed_offsets": csc.indptr[:-1], "transposed_order": csc.data}.items():
            self.register_buffer(name, torch.from_numpy(array).int())
        self.register_buffer("values", torch.from_numpy(csr.data))
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(features.shape[1], outputs)))
        self.dropout = dropout

    def forward(self, _: Tensor) -> Tensor:
        return SparseProduct.apply(self.weight, F.dropout(self.values, self.dropout, self.training), self)


class Network(nn.Module):
    def __init__(self, work: Workload, variant: str, features: np.ndarray, classes: int) -> None:
        super().__init__()
        layer = DglLayer if variant.startswith("dgl") else PygLayer
        widths = [heads * width for heads, width in work.hidden]
        sparse = variant.endswith("+sparse")
        inputs = [widths[0] if sparse else features.shape[1], *widths]
        self.layers = nn.ModuleList(
            layer(work, n, *shape) for n, shape in zip(inputs, (*work.hidden, (1, classes)), strict=True)
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(n) if work.batch_norm else nn.Identity() for n in widths)
        self.activation = F.elu if work.layer == "gat" else F.relu
        self.dropout = nn.Dropout(work.dropout)
        self.stem = nn.Dropout(work.input_dropout)
        if sparse:  # the projection takes the place of the first layer's own weight matrix
            self.stem = SparseProjection(features, widths[0], work.input_dropout)
            first = self.layers[0].conv
            if hasattr(first, "weight"):
                first.weight = None
            else:
                setattr(first, "fc" if hasattr(first, "fc") else "lin", nn.Identity())

    def forward(self, x: Tensor, edges: tuple) -> Tensor:
        x = self.stem(x)
        for layer, norm in zip(self.layers, self.norms, strict=False):
            x = self.dropout(self.activation(norm(layer(x, edges))))
        return self.layers[-1](x, edges)


def prepared_edges(work: Workload, variant: str, adjacency: sp.csr_matrix, device: str) -> tuple:
    """Self-loops and normalisation are computed once here, outside the timed step."""
    if work.layer != "sage":
        adjacency = adjacency + sp.eye(adjacency.shape[0], dtype=np.float32)
    if work.layer == "gcn":
        scale = sp.diags(np.asarray(adjacency.sum(1)).ravel() ** -0.5)
        adjacency = scale @ adjacency @ scale
    coo = adjacency.tocsr().tocoo()
    index, weights = torch.from_numpy(np.stack([coo.col, coo.row])).long(), torch.from_numpy(coo.data).float()
    if variant.startswith("dgl"):
        import dgl

        graph = dgl.graph((index[0], index[1]), num_nodes=coo.shape[0]).int().to(device)
        graph.create_formats_()
        return (graph,)
    if variant.startswith("pyg-csr"):
        return (torch.sparse_coo_tensor(index.flip(0), weights, coo.shape).to_sparse_csr().to(device),)
    return (index.to(device), weights.to(device)) if work.layer == "gcn" else (index.to(device),)


def median_ms(run: Callable[[], object], device: str, seconds: float) -> float:
    times: list[float] = []
    while len(times) < 5 or sum(times[2:]) < seconds:
        start = time.perf_counter()
        run()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return round(1e3 * statistics.median(times[2:]), 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("variant", choices=VARIANTS)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--bf16", action="store_true")
    parser.add_argument("--loss-at", type=int)
    args = parser.parse_args()

    work, device = WORKLOADS[args.workload], args.device
    graph = graphs.load(work.graph)
    x, y, train = (torch.from_numpy(array).to(device) for array in (graph.features, graph.labels, graph.train))
    edges = prepared_edges(work, args.variant, graph.adjacency, device)
    multi_label = y.dim() == 2
    loss = F.binary_cross_entropy_with_logits if multi_label else F.cross_entropy
    torch.manual_seed(0)
    network = Network(work, args.variant, graph.features, y.shape[1] if multi_label else int(y.max()) + 1).to(device)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01, weight_decay=work.weight_decay)
    model = torch.compile(network) if args.variant == "pyg-compile" else network

    def mixed(x: Tensor, edges: tuple) -> Tensor:
        with torch.autocast(device, torch.bfloat16):
            return model(x, edges).float()

    forward = mixed if args.bf16 else model

    def step() -> Tensor:
        optimizer.zero_grad()
        value = loss(forward(x, edges)[train], y[train])
        value.backward()
        optimizer.step()
        return value.detach()

    if args.loss_at:
        parameters = sum(parameter.numel() for parameter in network.parameters())
        print(json.dumps({"parameters": parameters, "loss": [step().item() for _ in range(args.loss_at)][-1]}))
        return

    train_ms = median_ms(step, device, args.seconds)
    network.eval()
    with torch.no_grad():
        infer_ms = median_ms(lambda: forward(x, edges), device, args.seconds / 2)
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    result = {"workload": args.workload, "variant": args.variant, "train_ms": train_ms, "infer_ms": infer_ms}
    print(json.dumps({**result, "peak_mib": peak_mib, "threads": torch.get_num_threads(), "torch": torch.__version__}))


if __name__ == "__main__":
    main()
