"""Score `auto` beside LightGBM on hand-made features, and print a row for each graph.

    NODEWISE_DATA=... python3 bench/auto.py --peer trees.py tables benchmarks development unseen

It needs pandas, and the peer needs LightGBM and scikit-learn too. The peer takes a nodes table, an edges table and the
label, and prints a line of JSON for each level of features; its best level counts. Every program runs on one thread,
and its seconds are the CPU time of one run, with the reading. Scores are on the test nodes: AUPR or AUROC with two
classes, and else accuracy.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import auto_graphs
import numpy as np
import pandas as pd

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).resolve().parent.parent / "target"))
TABLES = ["amlsim", "otc", "twitch", "cora-noise"]
BENCHMARKS = ["tolokers", "minesweeper", "photo", "chameleon-filtered", "cora", "citeseer", "pubmed"]
# The benchmarks that the peer is given as tables.
EXPORTED = ["tolokers", "minesweeper"]
# Settings are chosen on the first two thirds of the generated graphs only.
GENERATED = {"development": range(24), "unseen": range(24, 36)}


@dataclass
class Graph:
    name: str
    # The folder of nodes.csv and edges.csv, unless it is a benchmark.
    folder: Path | None = None


def run(*command: object) -> tuple[list[dict[str, Any]], float]:
    """The lines of JSON that a program prints, and its CPU seconds."""
    threads = {"RAYON_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as notes:
        child = subprocess.Popen([str(part) for part in command], stdout=out, stderr=notes, env=os.environ | threads)
        _, status, usage = os.wait4(child.pid, 0)
        out.seek(0)
        notes.seek(0)
        if status:
            raise RuntimeError(f"{command}: {notes.read()}")
        return [json.loads(line) for line in out], usage.ru_utime + usage.ru_stime


def peer_levels(graph: Graph, arguments: argparse.Namespace) -> list[dict[str, Any]]:
    """The peer's figures at each level of features; for a benchmark, on the split of each run."""

    def on(folder: Path) -> list[dict[str, Any]]:
        return run(sys.executable, "-B", arguments.peer, folder / "nodes.csv", folder / "edges.csv", "label")[0]

    if graph.folder:
        return on(graph.folder)
    data, levels = np.load(Path(os.environ["NODEWISE_DATA"]) / f"npz/{graph.name}.npz"), []
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(data["edges"], columns=["source", "target"]).to_csv(Path(folder, "edges.csv"), index=False)
        for number in range(arguments.runs):
            masks = [data[f"{part}_masks"][number] for part in ("train", "val", "test")]
            nodes = pd.DataFrame(data["node_features"]).add_prefix("x")
            nodes = nodes.assign(label=data["node_labels"], split=np.select(masks, ["train", "valid", "test"], ""))
            nodes.to_csv(Path(folder, "nodes.csv"), index_label="id")
            levels += on(Path(folder))
    return levels


def row(graph: Graph, arguments: argparse.Namespace) -> str:
    files = [graph.folder / name for name in ("nodes.csv", "edges.csv")] if graph.folder else []
    data = ["--nodes", files[0], "--edges", files[1]] if files else ["--dataset", graph.name]
    cells, metric = [], "accuracy"
    for model in arguments.models:
        # Each run is a program of its own where it can be, so that its time includes the reading.
        seeds = [["--seed", seed] for seed in range(arguments.runs)] if files else [["--runs", arguments.runs]]
        runs = [run(arguments.program, "train", *data, "--model", model, "--json", *seed) for seed in seeds]
        tests = [lines[0]["test"] for lines, _ in runs]
        metric = "accuracy" if len(tests[0]["classes"]) > 2 else "aupr" if files else "auroc"
        score = sum(test[metric] for test in tests) / len(tests)
        cells += [f"{100 * score:.2f}", f"{sum(seconds for _, seconds in runs) / arguments.runs:.2f}"]
    if arguments.peer and (files or graph.name in EXPORTED):
        levels = pd.DataFrame(peer_levels(graph, arguments)).groupby("features").mean()
        best = levels.loc[levels[metric].idxmax()]
        cells += [f"{100 * best[metric]:.2f}", f"{best['seconds']:.2f}"]
    return f"| {graph.name} | {metric} | {' | '.join(cells)} |"


def graphs(group: str, folder: Path) -> list[Graph]:
    if group in GENERATED:
        places = {number: folder / str(number) for number in GENERATED[group]}
        return [Graph(f"{number}: {auto_graphs.write(number, place)}", place) for number, place in places.items()]
    names = {"tables": TABLES, "benchmarks": BENCHMARKS}.get(group, [group])
    tables = Path(os.environ["NODEWISE_DATA"]) / "tables"
    return [Graph(name, tables / name if (tables / name).is_dir() else None) for name in names]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="+", help="tables, benchmarks, development, unseen, or a graph's name")
    parser.add_argument("--peer", type=Path, help="the LightGBM script")
    parser.add_argument("--models", default=["auto", "trees"], type=lambda text: text.split(","))
    parser.add_argument("--runs", default=5, type=int)
    parser.add_argument("--jobs", default=1, type=int, help="the graphs to work on at once")
    parser.add_argument("--program", default=TARGET / "release/nodewise", type=Path)
    arguments = parser.parse_args()
    names = arguments.models + ["LightGBM"] * bool(arguments.peer)
    print(f"| Graph | Score | {' | '.join(f'{name} | s' for name in names)} |\n|{'---|' * (2 + 2 * len(names))}")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(arguments.jobs) as pool:
        chosen = [graph for group in arguments.groups for graph in graphs(group, Path(folder))]
        for line in pool.map(lambda graph: row(graph, arguments), chosen):
            print(line, flush=True)


if __name__ == "__main__":
    main()
