"""A user's tables, through the library and through the command.

In reading, the peer stops at a data frame and a SciPy graph. We also infer the columns' kinds and encode them.
The peer's time never includes starting Python or importing, while the command's is from its start to its exit.
"""

import functools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp
import torch
from pyarrow import csv as arrow_csv
from torch_geometric.nn import GCN
from torch_geometric.utils import to_torch_csr_tensor

from . import inputs
from .timing import Case, Pair, Timing, nodewise, ours, theirs

SHAPE = "{} nodes, 50 columns, 10 edges each, text ids"


@functools.cache
def write(folder: Path, nodes: int) -> None:
    random = np.random.default_rng(0)

    def texts(prefix: str, count: int) -> pa.Array:
        return pa.array([f"{prefix}{number}" for number in range(count)]).take(random.integers(0, count, nodes))

    ids = pa.array([f"user-{number:x}" for number in random.choice(1 << 40, nodes, replace=False).tolist()])
    columns = {"id": ids, "label": texts("class ", 10)}
    for column in range(34):
        values, gaps = random.normal(10 * column, 1 + column, nodes).round(4), random.random(nodes) < 0.05
        columns[f"measure{column}"] = pa.array(values, mask=gaps if column < 5 else None)
    columns |= {f"count{column}": random.poisson(3**column, nodes) for column in range(8)}
    columns |= {f"kind{column}": texts("kind-", 4 + 4 * column) for column in range(4)}
    columns |= {f"flag{column}": random.random(nodes) < 0.3 for column in range(2)}
    columns["joined"] = np.datetime64("2015-01-01") + random.integers(0, 3650, nodes)
    source, target = (ids.take(ends) for ends in random.integers(0, nodes, (2, inputs.EDGES_PER_NODE * nodes)))
    bare = arrow_csv.WriteOptions(quoting_style="none", quoting_header="none")
    for name, table in {"nodes": pa.table(columns), "edges": pa.table({"source": source, "target": target})}.items():
        arrow_csv.write_csv(table, folder / f"{name}.csv", bare)
        table.to_pandas(date_as_object=False).to_parquet(folder / f"{name}.parquet")


def read(folder: Path, form: str) -> tuple[pd.DataFrame, sp.csr_array]:
    nodes, edges = (getattr(pd, f"read_{form}")(folder / f"{name}.{form}") for name in ("nodes", "edges"))
    ids = pd.Index(nodes["id"])
    ends = ids.get_indexer(edges["source"]), ids.get_indexer(edges["target"])
    graph = sp.csr_array((np.ones(len(edges), np.float32), ends), shape=(len(ids), len(ids)))
    return nodes, graph + graph.T


@functools.cache
def time_pandas(folder: Path, nodes: int, form: str) -> Timing:
    if not (folder / f"nodes.{form}").exists():
        write(folder, nodes)
    return theirs(
        lambda: read(folder, form)[1],
        lambda graph: [graph.shape[0], (graph.nnz - np.count_nonzero(graph.diagonal())) / 2],
    )


def compare_reading(form: str, folder: Path, nodes: int) -> Pair:
    peer = time_pandas(folder, nodes, form)
    return Pair(ours("read", folder, form), peer)


def compare_plain(columns: int, kind: str, parent: Path, nodes: int) -> Pair:
    """A CSV table with integer ids, and with columns that are all of one kind."""
    random, folder = np.random.default_rng(0), parent / f"{nodes}-{columns}-{kind}"
    folder.mkdir()
    ids, shape = random.permutation(nodes), (columns, nodes)
    values = random.normal(size=shape).round(4) if kind == "numbers" else (random.random(shape) < 0.02).astype(np.int8)
    named = {f"x{number}": column for number, column in enumerate(values)}
    source, target = random.integers(0, nodes, (2, inputs.EDGES_PER_NODE * nodes))
    arrow_csv.write_csv(pa.table({"id": ids, "label": random.integers(0, 10, nodes), **named}), folder / "nodes.csv")
    arrow_csv.write_csv(pa.table({"source": source, "target": target}), folder / "edges.csv")
    return compare_reading("csv", folder, nodes)


def csv() -> list[Case]:
    plain = [(100_000, 10, "numbers"), (2_000, 1_500, "numbers"), (2_000, 1_500, "flags")]
    return [
        Case("Read CSV tables", SHAPE, "pandas, SciPy", 100_000, functools.partial(compare_reading, "csv")),
        *(
            Case(
                "Read CSV tables",
                f"{{}} nodes, {columns:,} columns of {kind}, 10 edges each, integer ids",
                "pandas, SciPy",
                nodes,
                functools.partial(compare_plain, columns, kind),
            )
            for nodes, columns, kind in plain
        ),
    ]


def parquet() -> list[Case]:
    return [Case("Read Parquet tables", SHAPE, "pandas, SciPy", 100_000, functools.partial(compare_reading, "parquet"))]


def flags(folder: Path) -> list[object]:
    return ["--nodes", folder / "nodes.csv", "--edges", folder / "edges.csv"]


def time_command(*arguments: object) -> tuple[Timing, str]:
    runs = [nodewise(*arguments) for _ in range(3)]
    return Timing(min(run["seconds"] for run in runs), mib=runs[0]["mib"]), runs[0]["output"]


def describe(folder: Path, nodes: int) -> Pair:
    peer = time_pandas(folder, nodes, "csv")
    own, output = time_command("info", "--json", *flags(folder))
    own.answer = [json.loads(output)[fact] for fact in ("nodes", "edges")]
    return Pair(own, peer)


def info() -> list[Case]:
    return [Case("`nodewise info`", SHAPE, "pandas, SciPy: reading alone", 100_000, describe)]


def encode(table: pd.DataFrame) -> torch.Tensor:
    table = table.drop(columns=["id", "label"]).assign(joined=pd.to_datetime(table["joined"]).astype(int))
    values = pd.get_dummies(table).to_numpy(np.float32)
    return torch.from_numpy(np.nan_to_num((values - np.nanmean(values, 0)) / np.nanstd(values, 0)))


def label_with_pyg(folder: Path, width: int) -> None:
    """Less than ours does: no calibration, conformal sets or novelty."""
    table, graph = read(folder, "csv")
    features = encode(table)
    adjacency = to_torch_csr_tensor(torch.from_numpy(np.stack(graph.nonzero())).long(), is_coalesced=True)
    model = GCN(features.shape[1], width, 2, 10).eval()
    with torch.no_grad():
        shares = model(features, adjacency).softmax(1).numpy()
    rows = pd.DataFrame(shares).assign(id=table["id"], prediction=shares.argmax(1), confidence=shares.max(1))
    rows.to_csv(folder / "peer.csv", index=False)


def label(folder: Path, nodes: int) -> Pair:
    write(folder, nodes)
    model, width = folder / "model", 64
    nodewise("train", *flags(folder), "--model", "gcn", "--epochs", 2, "--set", f"width={width}", "--out", model)
    own, _ = time_command("predict", model, *flags(folder), "--predictions", folder / "ours.csv")
    return Pair(own, theirs(lambda: label_with_pyg(folder, width)))


def predict() -> list[Case]:
    return [Case("`nodewise predict`, a GCN", SHAPE, "pandas, PyG", 20_000, label)]
